"""How long work reports where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], object]
"""Called with a stage's name, the steps done in it, and its steps in all."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""
