"""What a descriptor may offer beyond its features. The feature engine defines these."""

from texloom.features.capabilities import (
    HasDistance,
    HasIndexColumns,
    HasMembers,
    HasPicture,
    MeasuresInPart,
    Mergeable,
    Panel,
    Slides,
)

__all__ = [
    "HasDistance",
    "HasIndexColumns",
    "HasMembers",
    "HasPicture",
    "MeasuresInPart",
    "Mergeable",
    "Panel",
    "Slides",
]
