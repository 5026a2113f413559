"""Finding the file that a table's row means, and naming files in messages."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from texloom._utils.files import PathLike
from texloom.errors import ImageError, TexloomError
from texloom.images.find import SUFFIXES, find_image_names

_Parts = tuple[str, ...]


class Finder:
    """Looks up paths as people write them: with either slash, in any letter case, with more or
    fewer leading folders, and with no suffix or that of another image format."""

    def __init__(self, names: Sequence[str], root: Path | None = None) -> None:
        self.names = names
        self._exact = {name: place for place, name in enumerate(names)}
        above = _parts(os.fspath(root.absolute())) if root else ()
        self._whole: dict[_Parts, list[int]] = defaultdict(list)
        self._ends: dict[_Parts, list[int]] = defaultdict(list)
        for place, name in enumerate(names):
            parts = _parts(name)
            for form in {parts, _bare(parts)}:
                self._whole[form].append(place)
                path = above + form
                for start in range(len(path)):
                    self._ends[path[start:]].append(place)

    def matches(self, written: str) -> list[int]:
        """The places of the names that fit best."""
        if (place := self._exact.get(written.replace("\\", "/"))) is not None:
            return [place]
        if not (parts := _parts(written)):
            return []
        for form in (parts, _bare(parts)):
            if found := self._whole.get(form) or self._ends.get(form):
                return found
            for start in range(1, len(form)):
                if found := self._whole.get(form[start:]):
                    return found
        return []

    def find(self, written: str, where: str) -> int | None:
        """The place of the one name that fits, if any does. `where` starts an error's message."""
        found = self.matches(written)
        if len(found) > 1:
            choices = listing([self.names[place] for place in found])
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
    folder: Path, images: Finder, places: Sequence[int], skip: Callable[[ImageError], None]
) -> dict[int, Path]:
    """A mask has its image's path or name, in any format, perhaps followed by ``_mask``."""
    masks = Finder(image_names(folder, None))
    found: dict[int, Path] = {}
    owners: dict[int, str] = {}
    for place in places:
        name = images.names[place]
        mask = masks.find(name, f"the mask in {folder}")
        if mask is None:
            mask = masks.find(f"{name.rpartition('.')[0]}_mask", f"the mask in {folder}")
        if mask is None:
            skip(ImageError(f"it has no mask in {folder}", name))
        elif owners.setdefault(mask, name) != name:
            raise TexloomError(
                f"the mask {masks.names[mask]} could be that of {owners[mask]} or of {name}; "
                f"give {folder} the same subfolders as the images"
            )
        else:
            found[place] = folder / masks.names[mask]
    return found


def is_image_name(text: str) -> bool:
    return text[text.rfind(".") :].lower() in SUFFIXES


def listing(names: Sequence[str], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _parts(path: str) -> _Parts:
    # macOS stores an accent apart from its letter, and keyboards type them as one.
    text = unicodedata.normalize("NFC", path).casefold().replace("\\", "/").replace("\xa0", " ")
    return tuple(part for part in text.split("/") if part not in ("", ".", ".."))


def _bare(parts: _Parts) -> _Parts:
    if parts and is_image_name(parts[-1]):
        return (*parts[:-1], parts[-1].rpartition(".")[0])
    return parts
