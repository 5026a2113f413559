"""Which columns of a table hold features, and how their numbers are written."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from texloom.datasets.labels import HEADINGS, heading_key
from texloom.images.names import is_image_name

# These columns hold numbers that are no features, and could give the answer away.
_SUBJECTS = "|".join([*HEADINGS["label"], *HEADINGS["group"], "object|image|sample|row|fold|split"])
_NOT_FEATURE = re.compile(rf"({_SUBJECTS})?(id|index|idx|no|number|code)?|y|(unnamed|indexlevel)0")
_GEOMETRY = re.compile("pixels|voxels|area|volume|(centroid|position)[xyz]")
_NAME_HEADINGS = ("path", "filepath", "imagepath", "file", "filename", "image", "imagename", "name")

_GROUPING = str.maketrans("", "", " '’\u202f\u2009")
_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+−]?\d+)?|[-+]?(nan|inf(inity)?)", re.I)
_ACCOUNTED = re.compile(r"\([\d.,]+\)|[\d.,]+ ?[-%]")
_PADDED = re.compile(r"0\d+")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.translate(_GROUPING)))


def holds_numbers(cells: Sequence[str]) -> bool:
    """Some text among numbers is a mistake, to be named, as is ``(5)``. ``007`` is a code."""
    filled = [cell for cell in cells if cell]
    numbers = sum(is_number(cell) or bool(_ACCOUNTED.fullmatch(cell)) for cell in filled)
    return 2 * numbers > len(filled) and not any(map(_PADDED.fullmatch, filled))


def feature_columns(headings: Sequence[str]) -> set[int]:
    """Those whose headings may be features'."""
    keys = list(map(heading_key, headings))
    kept = {i for i, key in enumerate(keys) if not _NOT_FEATURE.fullmatch(key)}
    if "centroidx" not in keys:
        return kept
    # It is a table of objects, in which polygons' attributes lie between the number and the size.
    size = next((i for i, key in enumerate(keys) if key in ("pixels", "voxels")), 0)
    attributes = range(keys.index("object"), size) if keys[:2] == ["path", "object"] else ()
    return {i for i in kept if i not in attributes and not _GEOMETRY.fullmatch(keys[i])}


def name_column(headings: Sequence[str], texts: dict[int, Sequence[str]]) -> int:
    """The column that names the images. `texts` has some cells of each column of text."""
    files = {i: len(set(filter(is_image_name, cells))) for i, cells in texts.items()}
    keys = list(map(heading_key, headings))
    headed = [keys.index(heading) for heading in _NAME_HEADINGS if heading in keys]
    unique = [i for i, cells in texts.items() if len(set(cells)) == len(cells)]
    with_files = sorted(filter(files.get, [*headed, *files]), key=lambda i: -files[i])
    return [*with_files, *headed, *unique, 0][0]


def number_reader(cells: Sequence[str]) -> Callable[[str], float]:
    """Reads numbers with the decimal mark that `cells` show. Raises `ValueError` for another.

    ``1,234`` may have a decimal comma or a thousands' one, so it needs another cell to tell which.
    """
    numbers = [cell.translate(_GROUPING) for cell in cells if "," in cell or "." in cell]
    patterns = {
        mark: re.compile(rf"[-+−]?([1-9]\d{{0,2}}([{other}]\d{{3}})+|\d*)([{mark}]\d*)?([eE].+)?")
        for mark, other in (".,", ",.")
    }
    fits = {mark: sum(map(bool, map(p.fullmatch, numbers))) for mark, p in patterns.items()}
    mark, other = ",." if fits[","] > fits["."] else ".,"
    is_unclear = fits[","] == fits["."]

    def read(cell: str) -> float:
        if other not in cell:
            with suppress(ValueError):
                return float(cell.replace(mark, "."))
        text = cell.translate(_GROUPING)
        if not is_number(text) or not patterns[mark].fullmatch(text):
            raise ValueError(f"is not a number such as 1234{mark}5")
        if is_unclear and other in text:
            raise ValueError(
                "may have a decimal comma or a thousands separator; write numbers such as 1234.5"
            )
        return float(text.replace(other, "").replace(mark, ".").replace("−", "-"))

    return read
