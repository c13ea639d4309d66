"""Finite MDPs: operators, Q, occupancy and value."""
