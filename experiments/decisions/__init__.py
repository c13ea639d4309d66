"""Studies of the way from a table to a decision."""
