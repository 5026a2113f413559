"""Finding the images in folders and patterns."""

from __future__ import annotations

import functools
import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from texloom._utils.files import PathLike
from texloom.errors import TexloomError
from texloom.images.formats import ARRAYS, PICTURES, SUFFIXES, suffix_of
from texloom.images.volume_formats import is_dicom

MAX_DEPTH = 100

_CLUTTER = ("__MACOSX", "@eaDir")
_CELLPOSE = "_seg.npy"


def find_images(*places: PathLike) -> list[Path]:
    """List image files.

    Hidden files and folders, and files without an image's suffix, are left out unless they are
    named outright. A folder of DICOM slices is one volume, and is given in place of its files.

    Parameters
    ----------
    *places : path
        Folders, which are searched at any depth, patterns such as ``scans/*.tif``, and files.

    Returns
    -------
    list of Path
        Each folder's files in natural order, 2 before 10.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> [path.name for path in texloom.find_images("new")]
    ['bark.png', 'marble.png', 'sand.png']
    """
    return list(map(Path, find_image_names(*places)))


def find_image_names(*places: PathLike) -> list[str]:
    """`find_images` as strings. A `Path` costs as much to make as a small file does to decode."""
    found: dict[str, None] = {}
    for given in places:
        if not isinstance(given, str | os.PathLike):
            raise TexloomError(
                f"expected folders, patterns or files, not a {type(given).__name__}; "
                "a descriptor's fit_transform takes arrays"
            )
        place = Path(given)
        if place.is_file():
            found[str(place)] = None
            continue
        matches = [place] if place.is_dir() else map(Path, _matches(place))
        images = [image for match in matches for image in _walk(str(match), match.is_dir())]
        if not images:
            exists = place.exists() or glob.has_magic(str(place))
            raise TexloomError(
                f"{place}: {'no images found' if exists else 'no such file or folder'}"
            )
        found.update(dict.fromkeys(sorted(images, key=natural_order)))
    return list(found) if len(places) == 1 else _each_once(found)


def natural_order(name: PathLike) -> tuple[list[str | int], str]:
    """A sort key under which ``D2`` comes before ``D10``."""
    text = os.fspath(name)
    parts = re.split(r"(\d+)", text.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], text


def _matches(pattern: Path) -> list[str]:
    """The folders at its start that exist are taken as written, even ``scans [2024]``."""
    folder = next((above for above in pattern.parents if above.is_dir()), Path())
    escaped = Path(glob.escape(str(folder))) / pattern.relative_to(folder)
    found = glob.glob(str(escaped), recursive=True)  # noqa: PTH207
    return found or glob.glob(str(escaped).replace("[", "[[]"), recursive=True)  # noqa: PTH207


def _each_once(names: Iterable[str]) -> list[str]:
    """Places may overlap, and spell one folder in several ways."""
    real, first = functools.cache(os.path.realpath), dict[tuple[str, str], str]()
    for name in names:
        folder, file = os.path.split(name)
        first.setdefault((real(folder), file), name)
    return list(first.values())


def _walk(path: str, is_folder: bool, above: tuple[Path, ...] = ()) -> Iterator[str]:
    if not is_folder:
        if (suffix_of(path) in SUFFIXES and not path.endswith(_CELLPOSE)) or is_dicom(path):
            yield path
    # A link back to a folder that is being walked would never end.
    elif (real := Path(path).resolve()) not in above and not any(real in a.parents for a in above):
        if len(above) > MAX_DEPTH:
            raise TexloomError(f"{above[0]} has folders over {MAX_DEPTH} deep, the limit")
        with os.scandir(path) as entries:
            shown = [e for e in entries if not e.name.startswith(".") and e.name not in _CLUTTER]
        pictures = {entry.name for entry in shown if suffix_of(entry.name) in PICTURES}
        if arrays := {e.name for e in shown if e.name.lower().endswith(ARRAYS) and e.is_file()}:
            # One that has a picture's name is that picture's sidecar.
            stems = {name.rpartition(".")[0] for name in pictures}
            shown = [e for e in shown if e.name not in arrays or Path(e.name).stem not in stems]
        slices = {e.name for e in shown if e.name not in pictures and is_dicom(e.path)}
        headers = {entry.name[:-4] for entry in shown if entry.name[-4:] in (".hdr", ".HDR")}
        if len(slices) > 1 and _is_series(path, len(slices)):
            yield path
            shown = [entry for entry in shown if entry.name not in slices]
        for entry in shown:
            child = entry.name if path == os.curdir else entry.path
            # A link that leads nowhere, or to itself, is no folder.
            is_folder = os.path.isdir(child) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112
            if not is_folder and (entry.name in pictures or _has_header(entry.name, headers)):
                yield child
            else:
                yield from _walk(child, is_folder, (*above, real))


def _has_header(name: str, headers: set[str]) -> bool:
    """ENVI's data has a suffix that any file might have, or none, and a ``.hdr`` beside it."""
    if suffix_of(name) in (".dat", ".raw"):
        return name[:-4] in headers or name in headers
    return name in headers


def _is_series(folder: str, files: int) -> bool:
    from texloom.images.volume_dicom import are_separate_images

    return not are_separate_images(folder, files)
