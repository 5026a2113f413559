"""Writing a table a batch at a time, as CSV, Parquet, NPZ or a GeoPackage."""

import csv
import json
import os
import re
import shutil
import tempfile
import types
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from texloom import _core
from texloom._utils import kinds
from texloom._utils.arrays import Array
from texloom._utils.files import as_text, require_parquet
from texloom.errors import TexloomError
from texloom.tables import geopackage
from texloom.tables.rows import Rows, joined

_ROW_GROUP_BYTES = 32 << 20
_NPZ_MEMBERS = {"paths.npy", "names.npy", "features.npy"}
_OPTIONAL_MEMBERS = {"objects.npy", "properties.npy", "settings.npy"}
_BUILT_IN_FEATURE = re.compile(
    r"(.+_)?(r\d+_direction_0|r\d+_t1_degree_mean|t0\.\d+_energy|w\d+_mean|p_blank_given_blank"
    r"|cluster1_rows|p_0_0_d\d+|angular_second_moment_d\d+|p\d+_r[\d.]+_\w+|cell0_0_bin0"
    r"|fourth_moment|patch0_y0_x0|d\d+_theta0|ones_regions_max)"
)
"""Tells a table without a mark, as 0.1.0 wrote them."""


Writer = Callable[[Path, Sequence[str], Iterable[Rows], Mapping[str, Any]], None]
"""Takes a file, the features' names, at least one batch, and the settings."""


def _is_feature_table(path: Path) -> bool:
    if path.suffix.lower() == ".npz":
        with zipfile.ZipFile(path) as archive:
            return set(archive.namelist()) - _OPTIONAL_MEMBERS == _NPZ_MEMBERS
    if path.suffix.lower() == ".gpkg":
        return geopackage.is_own(path)
    with path.open("rb") as file:
        if path.suffix.lower() == ".parquet":
            from pyarrow import parquet

            schema = parquet.read_schema(file)
            names, marked = schema.names, b"texloom" in (schema.metadata or {})
        else:
            names, row = kinds.first_rows(path, 2)
            file.seek(-2, os.SEEK_END)
            marked = bool(re.fullmatch(rb'[\d,"]\n', file.read()))
            # A column that someone has added makes the table theirs.
            first = next((k for k, name in enumerate(names) if name.startswith("intensity_")), 2)
            if not all(re.fullmatch(r"-?\d+[.e][\de+-]+|", cell) for cell in row[first:]):
                return False
    return names[0] == "path" and (marked or any(map(_BUILT_IN_FEATURE.fullmatch, names)))


FEATURE_TABLE = kinds.Kind("feature table", _is_feature_table)
"""Its columns may have any names, so Parquet is marked in its metadata, and CSV by its line ends:
CR LF, but LF alone after the last row. Every reader takes that, and saving it again undoes it."""


def writer_for(path: Path) -> Writer:
    writers: dict[str, Writer] = {
        ".csv": _csv,
        ".parquet": _parquet,
        ".npz": _npz,
        ".gpkg": geopackage.write,
    }
    if path.suffix.lower() not in writers:
        raise TexloomError(f"{path}: the name should end in one of {', '.join(writers)}")
    if path.suffix.lower() == ".parquet":
        require_parquet(path)
    return writers[path.suffix.lower()]


def _csv(path: Path, names: Sequence[str], batches: Iterable[Rows], _: Mapping[str, Any]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        for count, rows in enumerate(batches):
            leading = rows.leading(names)
            if not count:
                file.write(",".join(map(_quoted, [*leading, *names])))
            cells = zip(*map(_cells, leading.values()), _core.csv_rows(rows.features), strict=True)
            file.writelines("\r\n" + ",".join(row) for row in cells)
        file.write("\n")


# `writerow` returns what `write` does, so this gives a row as quoted text.
_line = csv.writer(types.SimpleNamespace(write=str)).writerow


def _quoted(text: str | None) -> str:
    return _line([as_text(text)])[:-2] if text else ""


def _cells(column: Array) -> Iterable[str]:
    if column.dtype.kind == "f":
        return _core.csv_rows(column[:, None].astype(float))
    if column.dtype != object:
        return json.dumps(column.tolist())[1:-1].split(", ")
    return map({text: _quoted(text) for text in set(column)}.__getitem__, column)


def _parquet(
    path: Path, names: Sequence[str], batches: Iterable[Rows], settings: Mapping[str, Any]
) -> None:
    import pyarrow
    from pyarrow import parquet

    def table(rows: Rows) -> pyarrow.Table:
        leading = rows.encodable().leading(names)
        columns = [
            pyarrow.array(column, pyarrow.string() if column.dtype == object else None)
            for column in [*leading.values(), *np.ascontiguousarray(rows.features.T)]
        ]
        return pyarrow.table(
            columns, [*leading, *names], metadata={"texloom": json.dumps(settings)}
        )

    groups = map(table, _row_groups(batches))
    group = next(groups)
    with (
        path.open("wb") as file,
        parquet.ParquetWriter(file, group.schema, use_dictionary=False) as writer,
    ):
        writer.write_table(group)
        for group in groups:
            writer.write_table(group)


def _row_groups(batches: Iterable[Rows]) -> Iterator[Rows]:
    waiting: list[Rows] = []
    size = 0
    for rows in batches:
        waiting.append(rows)
        if (size := size + rows.features.nbytes) >= _ROW_GROUP_BYTES:
            yield joined(waiting)
            waiting, size = [], 0
    if waiting:
        yield joined(waiting)


def _npz(
    path: Path, names: Sequence[str], batches: Iterable[Rows], settings: Mapping[str, Any]
) -> None:
    # An array's header comes first and gives its length, which is known last.
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        keys = []
        for rows in batches:
            spool.write(rows.features.astype("<f8", copy=False).tobytes())
            keys.append(rows._replace(features=np.empty(0)))
        whole = joined(keys)
        paths = whole.paths
        arrays: dict[str, Any] = {"paths": paths, "names": names, "settings": json.dumps(settings)}
        if whole.objects:
            _, (_, arrays["objects"]), *others = whole.leading(names).items()
            columns = [_without_objects(column) for _, column in others]
            fields = [
                (name, column.dtype) for (name, _), column in zip(others, columns, strict=True)
            ]
            arrays["properties"] = np.rec.fromarrays(columns, dtype=fields)
        with path.open("wb") as file:
            np.savez(file, **arrays)
        header = {"descr": "<f8", "fortran_order": False, "shape": (len(paths), len(names))}
        with (
            zipfile.ZipFile(path, "a") as archive,
            archive.open("features.npy", "w", force_zip64=True) as member,
        ):
            np.lib.format.write_array_header_1_0(member, header)
            spool.seek(0)
            shutil.copyfileobj(spool, member)


def _without_objects(column: Array) -> Array:
    """An array of objects would be pickled."""
    return np.array([text or "" for text in column], str) if column.dtype == object else column
