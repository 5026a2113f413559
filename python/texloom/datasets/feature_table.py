"""Features that were computed elsewhere: a row for each image, which starts with its name."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from texloom.arrays import Floats
from texloom.datasets.names import Finder, is_image_name, listing
from texloom.datasets.sheets import Row, read_rows
from texloom.errors import TexloomError

SUFFIXES = (".csv", ".tsv", ".npz", ".parquet")

# These columns hold numbers that are no features, and could give the answer away.
_NOT_FEATURES = ("label", "class", "category", "target", "group", "object")


@dataclass(frozen=True)
class FeatureTable:
    path: Path
    names: list[str]
    rows: Floats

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
    ``paths`` and ``features``. Columns headed label, class or group are not features."""
    read = {".npz": _npz, ".parquet": _parquet}.get(path.suffix.lower(), _csv)
    names, rows = read(path)
    if rows.ndim != 2 or len(rows) != len(names) or not rows.size:
        raise TexloomError(f"{path} needs a row for each image: its name, then its features")
    if len(bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
        raise TexloomError(f"{path}: a feature of {listing([names[i] for i in bad])} is not finite")
    return FeatureTable(path, [name.replace("\\", "/") for name in names], rows)


def _npz(path: Path) -> tuple[list[str], Floats]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            return list(map(str, archive["paths"])), archive["features"].astype(np.float64)
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise TexloomError(f"{path} needs the arrays paths and features ({error})") from None


def _parquet(path: Path) -> tuple[list[str], Floats]:
    from pyarrow import parquet

    try:
        table = parquet.read_table(path)
        columns = [table.column(i) for i in _feature_columns(table.column_names)]
        return list(map(str, table.column(0).to_pylist())), np.array(columns, np.float64).T
    except ValueError as error:
        raise TexloomError(f"{path} needs a column of names, then numbers ({error})") from None


def _csv(path: Path) -> tuple[list[str], Floats]:
    columns: list[int] = []
    names, rows = [], []
    for row in read_rows(path):
        if not columns:
            if len(row.cells) < 2:
                continue
            columns, width = _feature_columns(row.cells), len(row.cells)
            if not is_image_name(row.cells[0]):
                continue
        if len(row.cells) != width:
            raise TexloomError(f"{path}, line {row.line} has {len(row.cells)} cells, not {width}")
        names.append(row.cells[0])
        rows.append(np.array([_number(path, row, column) for column in columns]))
    return names, np.array(rows)


def _feature_columns(headings: Sequence[str]) -> list[int]:
    return [
        i for i, heading in enumerate(headings) if i and heading.casefold() not in _NOT_FEATURES
    ]


def _number(path: Path, row: Row, column: int) -> float:
    try:
        return float(row.cells[column])
    except ValueError:
        raise TexloomError(
            f"{path}, line {row.line}, column {column + 1}: {row.cells[column]!r} is not a number "
            "such as 1234.5"
        ) from None
