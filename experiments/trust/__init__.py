"""The studies of whether an estimate, and its verdict, can be trusted."""
