"""One file for each family of learners. Only ``fit`` imports torch, so options are checked at once."""
