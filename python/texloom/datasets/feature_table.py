"""Features that were computed elsewhere: a row for each image, with its name."""

import dataclasses
import itertools
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from texloom._utils.arrays import Array, Floats, Mask
from texloom.datasets import columns
from texloom.datasets.labels import HEADINGS, What, heading_key
from texloom.datasets.sheets import Row, read_parquet, read_rows
from texloom.errors import TexloomError
from texloom.images.names import Finder, is_image_name, listing

SUFFIXES = (".csv", ".tsv", ".npz", ".parquet")

_SAMPLED_ROWS = 50

_Given = dict[What, dict[str, list[str]]]


@dataclass(frozen=True)
class FeatureTable:
    path: Path
    names: list[str]
    rows: Floats
    headings: list[str]
    """Of the features; empty text if they have none."""
    given: _Given
    """The names of each label and of each group, if the table has a column for them."""

    def without(self, headings: Iterable[str]) -> Self:
        """Less the columns that a data set takes its labels and groups from."""
        keys = set(map(heading_key, headings))
        kept = [i for i, heading in enumerate(self.headings) if heading_key(heading) not in keys]
        if not kept:
            raise TexloomError(f"{self.path} has no features beside its labels and groups")
        if len(kept) == len(self.headings):
            return self
        headings = [self.headings[i] for i in kept]
        return dataclasses.replace(self, rows=self.rows[:, kept], headings=headings)

    def rows_for(self, names: Sequence[str], root: Path | None = None) -> Floats:
        """The rows of these images, in their order."""
        finder = Finder(names, root)
        chosen: dict[int, int] = {}
        for row, name in enumerate(self.names):
            index = finder.find(name, str(self.path))
            if index is not None and chosen.setdefault(index, row) != row:
                raise TexloomError(f"{self.path} has two rows for {names[index]}")
        if lacking := [name for index, name in enumerate(names) if index not in chosen]:
            raise TexloomError(f"{self.path} has no row for {listing(lacking)}")
        return self.rows[[chosen[index] for index in range(len(names))]]


def read_feature_table(path: Path) -> FeatureTable:
    """Read CSV or Parquet with a column of names, or an ``.npz`` archive of the arrays ``paths``
    and ``features``. Columns of text, labels, groups or serial numbers are not features, nor are
    an object's size, position and attributes."""
    table = {".npz": _npz, ".parquet": _parquet}.get(path.suffix.lower(), _csv)(path)
    names, rows = table.names, table.rows
    if rows.ndim != 2 or len(rows) != len(names) or not rows.size:
        raise TexloomError(f"{path} needs a row for each image: its name, and its features")
    if len(bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
        raise TexloomError(f"{path}: a feature of {listing([names[i] for i in bad])} is not finite")
    return dataclasses.replace(table, names=[name.replace("\\", "/") for name in names])


def code_columns(rows: Floats, labels: Array) -> Mask:
    """The columns that have one whole number for each class, and another for every other."""
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    own = rows[firsts]
    distinct = np.diff(np.sort(own, axis=0), axis=0).all(axis=0)
    coded = distinct & (own == np.rint(own)).all(axis=0) & (len(rows) >= 2 * len(own))
    coded[coded] = (rows[:, coded] == own[:, coded][codes]).all(axis=0)
    return coded


def _npz(path: Path) -> FeatureTable:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            names, rows = list(map(str, archive["paths"])), archive["features"].astype(np.float64)
        return FeatureTable(path, names, rows, [""] * rows.shape[-1], {})
    except (zipfile.BadZipFile, EOFError, LookupError, TypeError, ValueError) as error:
        raise TexloomError(f"{path} needs the arrays paths and features ({error})") from None


def _parquet(path: Path) -> FeatureTable:
    table = read_parquet(path)
    from pyarrow import types

    def text(column: int) -> list[str]:
        return ["" if cell is None else str(cell) for cell in table.column(column).to_pylist()]

    headings = table.column_names
    numeric = [types.is_integer(kind) or types.is_floating(kind) for kind in table.schema.types]
    names = columns.name_column(headings, {i: text(i) for i, n in enumerate(numeric) if not n})
    chosen = [i for i in sorted(columns.feature_columns(headings)) if numeric[i] and i != names]
    rows = np.array([table.column(i) for i in chosen], np.float64).T
    given = _given(headings, names, text)
    return FeatureTable(path, text(names), rows, [headings[i] for i in chosen], given)


def _csv(path: Path) -> FeatureTable:
    # A lone cell is a title, a comment or a footer, unless it names an image.
    rest = (row for row in read_rows(path) if len(row.cells) > 1 or is_image_name(row.cells[0]))
    sample = list(itertools.islice(rest, _SAMPLED_ROWS))
    if not sample:
        raise TexloomError(f"{path} needs a row for each image: its name, and its features")
    header = _take_header(sample)
    headings = header or [""] * len(sample[0].cells)
    cells = [[row.cell(i) for row in sample] for i in range(len(headings))]
    texts = {i: column for i, column in enumerate(cells) if not columns.holds_numbers(column)}
    names = columns.name_column(headings, dict(texts))
    possible = sorted(columns.feature_columns(header)) if header else range(len(headings))
    chosen = [i for i in possible if i not in texts and i != names]
    read = columns.number_reader([cell for i in chosen for cell in cells[i]])

    def number(row: Row, column: int) -> float:
        try:
            return read(row.cell(column))
        except ValueError as error:
            where = f"{path}, line {row.line}, column {column + 1}"
            raise TexloomError(f"{where}: {row.cell(column)!r} {error}") from None

    others: dict[int, list[str]] = {i: [] for i in set(range(len(headings))).difference(chosen)}
    rows = []
    for row in itertools.chain(sample, rest):
        if row.cells == header:
            continue
        if len(row.cells) > len(headings):
            raise TexloomError(
                f"{path}, line {row.line} has {len(row.cells)} cells, not {len(headings)}"
            )
        for column, kept in others.items():
            kept.append(row.cell(column))
        rows.append(np.array([number(row, column) for column in chosen]))
    given = _given(headings, names, others.__getitem__)
    return FeatureTable(path, others[names], np.array(rows), [headings[i] for i in chosen], given)


def _take_header(rows: list[Row]) -> list[str]:
    """Take out the header, and any title above it or units below."""
    first = next((i for i, row in enumerate(rows) if any(map(is_image_name, row.cells))), 1)
    above = [row.cells for row in rows[:first]]
    del rows[:first]
    return max(above, key=len, default=[])


def _given(headings: Sequence[str], names: int, text: Callable[[int], list[str]]) -> _Given:
    keys, given = ["" if i == names else heading_key(h) for i, h in enumerate(headings)], _Given()
    for what, known in HEADINGS.items():
        for key in [key for key in known if key in keys][:1]:
            given[what] = defaultdict(list)
            for name, value in zip(text(names), text(keys.index(key)), strict=True):
                given[what][value].append(name)
    return given
