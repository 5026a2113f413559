"""From ``-d`` and ``-p`` to a descriptor."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from texloom.plugins.builtin import DEFAULT_DESCRIPTOR

if TYPE_CHECKING:
    from texloom.descriptors.base import Descriptor


def with_options(pairs: Sequence[str], **options: str | None) -> list[str]:
    """``-p`` pairs, and the options that are short for one, such as ``--nodata``."""
    return [*pairs, *(f"{key}={text}" for key, text in options.items() if text is not None)]


def describer(names: Sequence[str], pairs: Sequence[str]) -> "Descriptor":
    from texloom.plugins.resolve import from_options

    return from_options({"descriptor": names or [DEFAULT_DESCRIPTOR]}, pairs)[0]
