"""The speed benchmark: ``python -m experiments.speed``."""
