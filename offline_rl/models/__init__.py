"""How Q and the ratio are represented."""
