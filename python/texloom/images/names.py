"""Finding the file that a table's row means, and naming files in messages."""

import functools
import itertools
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from texloom._utils.files import PathLike
from texloom.errors import ImageError, TexloomError
from texloom.images.find import find_image_names
from texloom.images.formats import SUFFIXES, suffix_of

MASK_ENDINGS = ("_mask", "_masks", "_cp_masks", "_label", "_labels", "_seg", "-mask", "-labels")

_PAIRED_POLYGONS = (".geojson", ".gpkg", ".shp")

_Parts = tuple[str, ...]


class Finder:
    """Looks up paths as people write them: with either slash, in any letter case, with more or
    fewer leading folders, and with no suffix or that of another image format."""

    def __init__(self, names: Sequence[str], root: Path | None = None) -> None:
        self.names = names
        self._exact = {name: index for index, name in enumerate(names)}
        self._above = _parts(os.fspath(root.absolute())) if root else ()

    @functools.cached_property
    def _loose(self) -> tuple[dict[_Parts, list[int]], dict[_Parts, list[int]]]:
        """The indices by whole name and by each end of a path: 1.6 kB a name, so made if needed."""
        whole, ends = defaultdict(list), defaultdict(list)
        for index, name in enumerate(self.names):
            parts = _parts(name)
            for form in {parts, _bare(parts)}:
                whole[form].append(index)
                path = self._above + form
                for start in range(len(path)):
                    ends[path[start:]].append(index)
        return whole, ends

    def matches(self, written: str) -> list[int]:
        """The indices of the names that fit best."""
        if (index := self._exact.get(written.replace("\\", "/"))) is not None:
            return [index]
        if not (parts := _parts(written)):
            return []
        whole, ends = self._loose
        for form in (parts, _bare(parts)):
            if found := whole.get(form) or ends.get(form):
                return found
            for start in range(1, len(form)):
                if found := whole.get(form[start:]):
                    return found
        return []

    def find(self, written: str, where: str) -> int | None:
        """The index of the one name that fits, if any does. `where` starts an error's message."""
        found = self.matches(written)
        if len(found) > 1:
            choices = listing([self.names[index] for index in found])
            raise TexloomError(f"{where}: {written!r} could be any of {choices}; write its path")
        return found[0] if found else None


def image_names(root: Path, masks: PathLike | None) -> list[str]:
    if not root.is_dir():
        raise TexloomError(f"{root}: {'not a folder' if root.exists() else 'no such folder'}")
    above = os.path.join(root, "")  # noqa: PTH118 (a Path for each file costs as much as decoding it)
    names = [name.removeprefix(above).replace(os.sep, "/") for name in find_image_names(root)]
    if masks and (inner := Path(masks).resolve()).is_relative_to(root.resolve()):
        prefix = inner.relative_to(root.resolve())
        names = [name for name in names if not Path(name).is_relative_to(prefix)]
        if not names:
            raise TexloomError(f"{root} holds only the masks; give them a folder of their own")
    return names


def find_masks(
    folder: Path, images: Finder, indices: Sequence[int], skip: Callable[[ImageError], None]
) -> dict[int, Path]:
    """A mask has its image's path or name, in any format, perhaps with one of `MASK_ENDINGS`."""
    drawn = [
        path.relative_to(folder).as_posix()
        for suffix in _PAIRED_POLYGONS
        for path in sorted(folder.rglob(f"[!.]*{suffix}"))
    ]
    try:
        masks = Finder([*image_names(folder, None), *drawn])
    except TexloomError:
        if not drawn:
            raise
        masks = Finder(drawn)
    claims: dict[int | None, list[int]] = defaultdict(list)
    for index in indices:
        name = images.names[index]
        forms = (name, *(stem_of(name) + ending for ending in MASK_ENDINGS))
        fits = (masks.find(form, f"the mask in {folder}") for form in forms)
        claims[next((fit for fit in fits if fit is not None), None)].append(index)

    levels = zip(*(_parts(name)[:-1] for name in images.names), strict=False)
    depth = len(list(itertools.takewhile(lambda folders: len(set(folders)) == 1, levels)))
    found: dict[int, Path] = {}
    for mask, claimants in claims.items():
        if mask is None:
            continue
        owners, name = claimants, masks.names[mask]
        if len(claimants) > 1:
            # Of images with one name, it is that of the one in the same subfolder.
            owners = [
                k for k in claimants if _parts(images.names[k])[depth:-1] == _parts(name)[:-1]
            ]
        if len(owners) != 1:
            first, second = (images.names[k] for k in (owners or claimants)[:2])
            raise TexloomError(
                f"the mask {name} could be that of {first} or of {second}; "
                f"give {folder} the same subfolders as the images"
            )
        found[owners[0]] = folder / name
    for index in indices:
        if index not in found:
            skip(ImageError(f"it has no mask in {folder}", images.names[index]))
    return {index: found[index] for index in indices if index in found}


def is_image_name(text: str) -> bool:
    return suffix_of(text) in SUFFIXES


def stem_of(name: str) -> str:
    """Less the suffix of an image or of polygons, be it ``.png``, ``.nii.gz`` or ``.ome.tif``."""
    if (suffix := suffix_of(name)) not in SUFFIXES and suffix not in _PAIRED_POLYGONS:
        return name
    name = name[: -len(suffix)]
    return name[:-4] if name.lower().endswith(".ome") else name


def listing(names: Sequence[str], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _parts(path: str) -> _Parts:
    # macOS stores an accent apart from its letter, and keyboards type them as one.
    text = unicodedata.normalize("NFC", path).casefold().replace("\\", "/").replace("\xa0", " ")
    return tuple(part for part in text.split("/") if part not in ("", ".", ".."))


def _bare(parts: _Parts) -> _Parts:
    return (*parts[:-1], stem_of(parts[-1])) if parts else parts
