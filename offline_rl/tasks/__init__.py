"""Benchmark environments, their reference policies and log collection."""
