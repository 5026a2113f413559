"""Features that were computed elsewhere: a row for each image, which starts with its name."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from texloom._utils.arrays import Floats
from texloom._utils.files import require_parquet
from texloom.datasets.labels import HEADINGS, What, heading_key
from texloom.datasets.sheets import Row, read_rows
from texloom.errors import TexloomError
from texloom.images.names import Finder, is_image_name, listing

SUFFIXES = (".csv", ".tsv", ".npz", ".parquet")

# These columns hold numbers that are no features, and could give the answer away.
_SUBJECTS = "|".join([*HEADINGS["label"], *HEADINGS["group"], "object|image|sample|row|fold"])
_NOT_FEATURE = re.compile(rf"({_SUBJECTS})?(id|index|idx|no|number|code)?|y|(unnamed|indexlevel)0")

_Given = dict[What, dict[str, list[str]]]


@dataclass(frozen=True)
class FeatureTable:
    path: Path
    names: list[str]
    rows: Floats
    given: _Given
    """The names of each label and of each group, if the table has a column for them."""

    def rows_for(self, names: Sequence[str], root: Path | None = None) -> Floats:
        """The rows of these images, in their order."""
        finder = Finder(names, root)
        chosen: dict[int, int] = {}
        for row, name in enumerate(self.names):
            place = finder.find(name, str(self.path))
            if place is not None and chosen.setdefault(place, row) != row:
                raise TexloomError(f"{self.path} has two rows for {names[place]}")
        if lacking := [name for place, name in enumerate(names) if place not in chosen]:
            raise TexloomError(f"{self.path} has no row for {listing(lacking)}")
        return self.rows[[chosen[place] for place in range(len(names))]]


def read_feature_table(path: Path) -> FeatureTable:
    """Read CSV or Parquet, whose first column is the names, or an ``.npz`` archive of the arrays
    ``paths`` and ``features``. Columns of labels, groups or serial numbers are not features."""
    read = {".npz": _npz, ".parquet": _parquet}.get(path.suffix.lower(), _csv)
    names, rows, given = read(path)
    if rows.ndim != 2 or len(rows) != len(names) or not rows.size:
        raise TexloomError(f"{path} needs a row for each image: its name, then its features")
    if len(bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
        raise TexloomError(f"{path}: a feature of {listing([names[i] for i in bad])} is not finite")
    return FeatureTable(path, [name.replace("\\", "/") for name in names], rows, given)


def _npz(path: Path) -> tuple[list[str], Floats, _Given]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            return list(map(str, archive["paths"])), archive["features"].astype(np.float64), {}
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise TexloomError(f"{path} needs the arrays paths and features ({error})") from None


def _parquet(path: Path) -> tuple[list[str], Floats, _Given]:
    require_parquet(path)
    from pyarrow import parquet

    try:
        table = parquet.read_table(path)
        columns = [table.column(i) for i in _feature_columns(table.column_names)]

        def text(column: int) -> list[str]:
            return ["" if cell is None else str(cell) for cell in table.column(column).to_pylist()]

        return text(0), np.array(columns, np.float64).T, _given(table.column_names, text)
    except ValueError as error:
        raise TexloomError(f"{path} needs a column of names, then numbers ({error})") from None


def _csv(path: Path) -> tuple[list[str], Floats, _Given]:
    headings: list[str] = []
    others: dict[int, list[str]] = {0: []}
    rows = []
    for row in read_rows(path):
        if not headings:
            if len(row.cells) < 2:
                continue
            headings, columns, width = row.cells, _feature_columns(row.cells), len(row.cells)
            others = {column: [] for column in set(range(width)).difference(columns)}
            if not is_image_name(row.cells[0]):
                continue
        if len(row.cells) != width:
            raise TexloomError(f"{path}, line {row.line} has {len(row.cells)} cells, not {width}")
        for column, cells in others.items():
            cells.append(row.cells[column])
        rows.append(np.array([_number(path, row, column) for column in columns]))
    return others[0], np.array(rows), _given(headings, others.__getitem__)


def _given(headings: Sequence[str], text: Callable[[int], list[str]]) -> _Given:
    keys, given = list(map(heading_key, headings)), _Given()
    for what, known in HEADINGS.items():
        for key in [key for key in known if key in keys[1:]][:1]:
            given[what] = defaultdict(list)
            for name, value in zip(text(0), text(keys.index(key, 1)), strict=True):
                given[what][value].append(name)
    return given


def _feature_columns(headings: Sequence[str]) -> list[int]:
    keys = enumerate(map(heading_key, headings))
    return [i for i, key in keys if i and not (key and _NOT_FEATURE.fullmatch(key))]


def _number(path: Path, row: Row, column: int) -> float:
    try:
        return float(row.cells[column])
    except ValueError:
        cell = row.cells[column]
        hint = "; the names must be the first column" if is_image_name(cell) else " such as 1234.5"
        raise TexloomError(
            f"{path}, line {row.line}, column {column + 1}: {cell!r} is not a number{hint}"
        ) from None
