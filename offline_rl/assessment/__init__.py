"""True values, intervals, diagnostics, ranking and `auto`."""
