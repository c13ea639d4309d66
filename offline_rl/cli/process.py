"""Interpreter settings for a process that one of our commands owns."""

import atexit
import gc


def spare_the_collector() -> None:
    """Torch and MLflow import a million objects. Walking them, on the way and at exit, takes seconds."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
