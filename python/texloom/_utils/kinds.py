"""The kinds of output, and how a file of each is recognised.

A file is told by its content alone, so a copy is recognised too, on any computer.
"""

import csv
import itertools
import os
import re
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_END_BYTES = 4096
_LONGEST_LINE = 1 << 26
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@dataclass(frozen=True)
class Kind:
    """One kind of output. `test` says whether a file is one, and may raise if it is not."""

    name: str
    test: Callable[[Path], bool]

    @property
    def mark(self) -> str:
        """What the writer of a `marked` kind puts in the file."""
        return _mark(self.name)

    def savefig_options(self, suffix: str) -> dict[str, Any]:
        """The arguments with which matplotlib marks a figure in this format."""
        if suffix.lower() in (".jpg", ".jpeg"):
            return {"pil_kwargs": {"comment": self.mark}}
        return {"metadata": {"Software" if suffix.lower() == ".png" else "Creator": self.mark}}

    def matches(self, path: Path) -> bool:
        try:
            return self.test(path)
        # The file may be anything, and each format's library has exceptions of its own.
        except Exception:
            return False


def stored(*names: str) -> Kind:
    """What `persistence.write` writes under any of these names."""

    def test(path: Path) -> bool:
        with zipfile.ZipFile(path) as archive, archive.open("tree.json") as tree:
            start = tree.read(100)
        return any(f'"texloom {name}"'.encode() in start for name in names)

    return Kind(names[0], test)


def table(name: str, columns: Sequence[str], *, more: bool = False) -> Kind:
    """What `write_csv` writes with these columns, and with further ones if `more`."""

    def test(path: Path) -> bool:
        header = first_rows(path, 1)[0]
        return (header[: len(columns)] if more else header) == list(columns)

    return Kind(name, test)


def marked(name: str, *, signature: bytes | None = None) -> Kind:
    """A raster, picture or page that carries the kind's `mark`.

    The mark is a TIFF's or PNG's Software, a JPEG's comment, an SVG's or PDF's Creator, or any
    text near the start. `signature` is a pattern that tells a file which has no mark.
    """

    def test(path: Path) -> bool:
        about = metadata(path)
        return _mark(name).encode() in about or bool(signature and re.search(signature, about))

    return Kind(name, test)


def exactly(name: str, content: bytes) -> Kind:
    """A file that always has this content."""
    return Kind(name, lambda p: p.stat().st_size == len(content) and p.read_bytes() == content)


def is_own_image(path: str) -> bool:
    """Whether texloom wrote this raster or picture, whatever its kind."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs more)
            suspected = b"texloom" in file.read(_END_BYTES)
    except OSError:
        return False
    return suspected and marked("image", signature=rb"texloom \[|^texloom\n").matches(Path(path))


def metadata(path: Path) -> bytes:
    """A TIFF's Software and GDAL metadata, a line each; of any other file, its start and end."""
    with path.open("rb") as file:
        start = file.read(_END_BYTES)
        if not start.startswith(_TIFF_STARTS):
            file.seek(max(len(start), file.seek(0, os.SEEK_END) - _END_BYTES))
            return start + file.read()
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        tags = tiff.pages.first.tags
        return f"{tags.valueof('Software')}\n{tags.valueof('GDAL_METADATA')}".encode()


def first_rows(path: Path, count: int) -> list[list[str]]:
    """Of a CSV file as texloom spells one: UTF-8, commas, and CR LF after the header."""
    with path.open(encoding="utf-8", newline="") as file:
        header = file.readline(_LONGEST_LINE)
        lines = itertools.chain([header], file) if header.endswith("\r\n") else ()
        return list(itertools.islice(csv.reader(lines), count))


def _mark(name: str) -> str:
    return f"texloom [{name}]"


REPORT = marked("report", signature=" · texloom</title>".encode())
"""Any page that extends the reports' shell."""
