"""What every estimator and learner is given, and what it returns."""
