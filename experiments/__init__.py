"""What regenerates the published tables and benchmarks."""
