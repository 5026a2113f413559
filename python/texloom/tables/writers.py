"""Writing a table a batch at a time, as CSV, Parquet or NPZ."""

import csv
import os
import re
import shutil
import tempfile
import types
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydantic_core

from texloom._utils import kinds
from texloom._utils.arrays import Floats
from texloom._utils.files import as_text, require_parquet
from texloom.errors import TexloomError

_ROW_GROUP_BYTES = 32 << 20
_NUMBERS_AT_ONCE = 1 << 16
_NPZ_MEMBERS = {"paths.npy", "names.npy", "features.npy"}
_BUILT_IN_FEATURE = re.compile(
    r"(.+_)?(r\d+_direction_0|r\d+_t1_degree_mean|t0\.\d+_energy|w\d+_mean|p_blank_given_blank"
    r"|cluster1_rows|p_0_0_d\d+|angular_second_moment_d\d+|p\d+_r[\d.]+_\w+|cell0_0_bin0"
    r"|fourth_moment|patch0_y0_x0|d\d+_theta0|ones_regions_max)"
)
"""Tells a table without a mark, as 0.1.0 wrote them."""


class Rows(NamedTuple):
    """One or more rows of a table."""

    paths: list[str]
    objects: list[int] | None
    features: Floats


Writer = Callable[[Path, Sequence[str], Iterable[Rows]], None]
"""Takes a file, the features' names, and at least one batch."""


def _is_feature_table(path: Path) -> bool:
    if path.suffix.lower() == ".npz":
        with zipfile.ZipFile(path) as archive:
            return set(archive.namelist()) - {"objects.npy"} == _NPZ_MEMBERS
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
            if not all(re.fullmatch(r"-?\d+[.e][\de+-]+|", cell) for cell in row[2:]):
                return False
    return names[0] == "path" and (marked or any(map(_BUILT_IN_FEATURE.fullmatch, names)))


FEATURE_TABLE = kinds.Kind("feature table", _is_feature_table)
"""Its columns may have any names, so Parquet is marked in its metadata, and CSV by its line ends:
CR LF, but LF alone after the last row. Every reader takes that, and saving it again undoes it."""


def writer_for(path: Path) -> Writer:
    writers = {".csv": _csv, ".parquet": _parquet, ".npz": _npz}
    if path.suffix.lower() not in writers:
        raise TexloomError(f"{path}: the name should end in one of {', '.join(writers)}")
    if path.suffix.lower() == ".parquet":
        require_parquet(path)
    return writers[path.suffix.lower()]


def _csv(path: Path, names: Sequence[str], batches: Iterable[Rows]) -> None:
    # `writerow` returns what `write` does, so this gives a row as quoted text.
    quoted = csv.writer(types.SimpleNamespace(write=str)).writerow
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        for rows in batches:
            keys = _keys(rows._replace(paths=list(map(as_text, rows.paths))))
            if names:
                file.write(quoted([*keys, *map(as_text, names)])[:-2])
                names = ()
            lines = zip(zip(*keys.values(), strict=True), _numbers(rows.features), strict=True)
            file.writelines(f"\r\n{quoted(key)[:-2]},{numbers}" for key, numbers in lines)
        file.write("\n")


def _numbers(features: Floats) -> Iterator[str]:
    """Each row in the shortest digits that read back exactly, at a seventh of `repr`'s cost."""
    step = _NUMBERS_AT_ONCE // features.shape[1] + 1
    for start in range(0, len(features), step):
        text = pydantic_core.to_json(features[start : start + step].tolist()).decode()
        yield from text[2:-2].split("],[")


def _parquet(path: Path, names: Sequence[str], batches: Iterable[Rows]) -> None:
    import pyarrow
    from pyarrow import parquet

    def table(rows: Rows) -> pyarrow.Table:
        keys = _keys(
            rows._replace(paths=[p.encode(errors="backslashreplace").decode() for p in rows.paths])
        )
        columns = [*keys.values(), *np.ascontiguousarray(rows.features.T)]
        return pyarrow.table(
            columns, names=[*keys, *names], metadata={"texloom": FEATURE_TABLE.name}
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


def _npz(path: Path, names: Sequence[str], batches: Iterable[Rows]) -> None:
    # An array's header comes first and gives its length, which is known last.
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        keys = []
        for rows in batches:
            spool.write(rows.features.astype("<f8", copy=False).tobytes())
            keys.append(rows._replace(features=np.empty(0)))
        paths, objects, _ = joined(keys)
        arrays: dict[str, Any] = {"paths": paths, "names": names}
        if objects:
            arrays["objects"] = objects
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


def joined(batches: Sequence[Rows]) -> Rows:
    return Rows(
        [path for rows in batches for path in rows.paths],
        [number for rows in batches for number in rows.objects or ()] or None,
        np.concatenate([rows.features for rows in batches]),
    )


def _keys(rows: Rows) -> dict[str, Sequence[object]]:
    """The columns that come before the features."""
    return {"path": rows.paths, **({"object": rows.objects} if rows.objects else {})}
