"""The rows of a table on their way to a file or a DataFrame."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from texloom._utils.arrays import Array, Floats
from texloom.errors import DataWarning
from texloom.features import Batch
from texloom.features.properties import ATTRIBUTE, CRS, GEOMETRY, Columns
from texloom.images.names import listing

_RESERVED = ("path", "object", "fid", "geom")
"""Beside the other columns' names. A GeoPackage has the last two of its own."""


class Rows(NamedTuple):
    """One or more rows of a table."""

    paths: list[str]
    objects: list[int] | None
    properties: Columns
    features: Floats

    @classmethod
    def of(cls, batch: Batch, files: Sequence[str]) -> Self:
        paths = [files[index] for index in batch.indices]
        return cls(paths, batch.objects, batch.properties or {}, batch.rows)

    def encodable(self) -> Self:
        """With escapes for the bytes of file names that are not UTF-8."""
        return self._replace(
            paths=[p.encode(errors="backslashreplace").decode() for p in self.paths]
        )

    def leading(self, names: Sequence[str]) -> Columns:
        """The columns that come before the features, which have these `names`."""
        columns = {"path": np.array(self.paths, object)}
        if self.objects:
            columns["object"] = np.array(self.objects)
        taken = {name.lower() for name in (*_RESERVED, *self.properties, *names)}
        for key, column in self.properties.items():
            if (name := key.removeprefix(ATTRIBUTE)) != key:
                while name.lower() in taken:
                    name += "_attribute"
                taken.add(name.lower())
            if key not in (GEOMETRY, CRS):
                columns[name] = column
        return columns


def joined(batches: Sequence[Rows]) -> Rows:
    """A property that only some batches have is empty in the others."""
    keys = dict.fromkeys(key for rows in batches for key in rows.properties)
    return Rows(
        [path for rows in batches for path in rows.paths],
        [number for rows in batches for number in rows.objects or ()] or None,
        {key: _column(key, batches) for key in sorted(keys, key=_attributes_first)},
        np.concatenate([rows.features for rows in batches]),
    )


def alike(batches: Iterable[Rows]) -> Iterator[Rows]:
    """With the same properties in every batch, as a file needs.

    Those of polygons wait for the last, since each file has attributes of its own. Others take the
    columns of the first.
    """
    batches = iter(batches)
    first = next(batches)
    if GEOMETRY in first.properties:
        yield joined([first, *batches])
        return
    yield first
    for rows in batches:
        if lost := [key for key in rows.properties if key not in first.properties]:
            message = (
                f"{rows.paths[0]}: {listing(lost)} are left out, since {first.paths[0]} has no "
                "such columns; give it a table of its own"
            )
            warnings.warn(message, DataWarning, stacklevel=2)
        columns = {key: _or_empty(rows, key, like) for key, like in first.properties.items()}
        yield rows._replace(properties=columns)


def _attributes_first(key: str) -> int:
    return 0 if key.startswith(ATTRIBUTE) else 2 if key.startswith("intensity_") else 1


def _column(key: str, batches: Sequence[Rows]) -> Array:
    given = [rows.properties[key] for rows in batches if key in rows.properties]
    like = max(given, key=lambda column: column.dtype == object)
    parts = [_or_empty(rows, key, like) for rows in batches]
    if like.dtype == object:
        # An attribute that is text in one file and a number in another is text.
        parts = [part if part.dtype == object else _text(part) for part in parts]
    return np.concatenate(parts)


def _text(numbers: Array) -> Array:
    return np.array([None if n != n else str(n) for n in numbers.tolist()], object)


def _or_empty(rows: Rows, key: str, like: Array) -> Array:
    if key in rows.properties:
        return rows.properties[key]
    return np.full(len(rows.paths), None if like.dtype == object else np.nan)
