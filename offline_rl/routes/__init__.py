"""The ways of solving that several families share, by model."""
