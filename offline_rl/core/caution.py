"""The form of every warning."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Caution:
    """A reason not to trust an estimate, and what to do about it."""

    code: str
    message: str
