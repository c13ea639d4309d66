"""Linear systems, programs and Mirror Prox."""
