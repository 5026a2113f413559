"""Finding the images in folders and patterns."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from texloom.errors import TexloomError
from texloom.files import PathLike

SUFFIXES = frozenset(
    {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm"}
    | {".ras", ".tga", ".tif", ".tiff", ".webp"}
)


def find_images(*places: PathLike) -> list[Path]:
    """The image files in folders (at any depth), patterns such as ``scans/*.tif``, and files.

    A folder's files come in natural order, 2 before 10. Hidden files and folders, and files
    without an image's suffix, are passed over unless they are named outright.
    """
    found: dict[Path, None] = {}
    for place in map(Path, places):
        if place.is_file():
            found[place] = None
            continue
        matches = [place] if place.is_dir() else map(Path, glob.glob(str(place), recursive=True))  # noqa: PTH207
        images = [image for match in matches for image in _walk(match, ())]
        if not images:
            exists = place.exists() or glob.has_magic(str(place))
            raise TexloomError(
                f"{place}: {'no images found' if exists else 'no such file or folder'}"
            )
        found.update(dict.fromkeys(sorted(images, key=natural_order)))
    return list(found)


def natural_order(name: PathLike) -> tuple[list[str | int], str]:
    """A sort key under which ``D2`` comes before ``D10``."""
    text = os.fspath(name)
    parts = re.split(r"(\d+)", text.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], text


def _walk(path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if not path.is_dir():
        if path.suffix.lower() in SUFFIXES:
            yield path
    # A link back to a folder that is being walked would never end.
    elif (real := path.resolve()) not in above and not any(real in a.parents for a in above):
        for child in path.iterdir():
            if not child.name.startswith(".") and child.name not in ("__MACOSX", "@eaDir"):
                yield from _walk(child, (*above, real))
