"""The tables of files and of items, which are whole images or tiles, each with its vector."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from texloom._utils.arrays import Integers
from texloom.errors import TexloomError
from texloom.evaluation.learned_metric import Vectors
from texloom.images.boxes import Box
from texloom.search.changes import File
from texloom.search.database import Damaged, Database
from texloom.search.locations import Home
from texloom.search.space import Space

_ROWS_AT_ONCE = 4096
_NO_BOX = (None,) * 4


@dataclass(frozen=True, eq=False)
class Items:
    """Every item, in memory."""

    ids: Integers
    files: Integers
    cells: Integers
    """-1 for an item that has been put in no cell."""
    vectors: Vectors

    @classmethod
    def read(cls, database: Database, width: int) -> Self:
        count, start = database.count("items"), 0
        numbers, vectors = np.empty((4, count), np.int64), np.empty((count, width), np.float32)
        cursor = database.execute("SELECT id, file, ifnull(cell, -1), checksum, vector FROM items")
        try:
            while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                *columns, blobs = zip(*rows, strict=True)
                some = slice(start, start := start + len(rows))
                numbers[:, some] = columns
                vectors[some] = np.frombuffer(b"".join(blobs), "<f4").reshape(len(rows), width)
        except (TypeError, ValueError) as error:
            raise Damaged(database.file, "an item cannot be read") from error
        ids, files, cells, checksums = numbers
        if start != count or (checksums != _checksums(files, vectors)).any():
            raise Damaged(database.file, "an item does not match its checksum")
        return cls(ids, files, cells, vectors)


def read_space(database: Database) -> Space:
    data = database.get("space")
    try:
        return Space.from_bytes(data)
    except TexloomError as error:
        raise TexloomError(
            f"{database.file}: {error}. `texloom index --refit -d NAME` starts afresh with any "
            "descriptor, and keeps the links"
        ) from None
    except (KeyError, TypeError) as error:
        raise Damaged(database.file, "its descriptor cannot be read") from error


def read_files(database: Database) -> list[File]:
    home = Home.of(database)
    rows = database.execute("SELECT path, root, stamp, digest, id FROM files").fetchall()
    try:
        roots = {root: home.path(root) for root in {row[1] for row in rows}}
        return [File(home.path(path), roots[root], *rest) for path, root, *rest in rows]
    except TypeError as error:
        raise Damaged(database.file, "a path cannot be read") from error


def write_files(database: Database, home: Home, files: Sequence[File]) -> list[int]:
    """Record files, under their own ids or else new ones, which are returned."""
    roots = {root: home.key(root) for root in {file.root for file in files}}
    rows = ((f.id, home.key(f.path), roots[f.root], f.stamp, f.digest) for f in files)
    statement = "REPLACE INTO files VALUES (?, ?, ?, ?, ?)"
    return [database.execute(statement, row).lastrowid or 0 for row in rows]


def add(
    database: Database,
    home: Home,
    files: Sequence[File],
    boxes: Sequence[Sequence[Box | None]],
    vectors: Vectors,
) -> None:
    """Record files that have no items yet, with a vector for each of their boxes."""
    owners = np.repeat(write_files(database, home, files), list(map(len, boxes)))
    flat = (box or _NO_BOX for some in boxes for box in some)
    columns = owners.tolist(), flat, _checksums(owners, vectors).tolist(), vectors.astype("<f4")
    database.executemany(
        "INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?, NULL, ?, ?)",
        ((file, *box, check, v.tobytes()) for file, box, check, v in zip(*columns, strict=True)),
    )


def remove(database: Database, files: Iterable[File]) -> None:
    ids = [(file.id,) for file in files if file.id is not None]
    database.executemany("DELETE FROM items WHERE file = ?", ids)
    database.executemany("DELETE FROM files WHERE id = ?", ids)


def _checksums(files: Integers, vectors: Vectors) -> Integers:
    """SQLite notices damage to its own structure, but not to the values in it."""
    return vectors.view(np.uint32).sum(axis=1, dtype=np.uint32).astype(np.int64) + files
