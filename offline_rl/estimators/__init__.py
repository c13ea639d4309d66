"""One file for each family of estimators. Only ``fit`` imports torch, so options are checked at once."""
