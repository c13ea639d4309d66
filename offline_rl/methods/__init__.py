"""Joins an objective, a model and a solver, and picks settings from the log."""
