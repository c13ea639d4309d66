"""Divergences, regularizers and losses, as pure functions of tensors."""
