"""The index's file. docs/reference/formats.md states the format.

A connection lasts for one transaction. So readers always see one whole revision, and an index that
nobody is using at this instant is a single file, even while it is being served.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from texloom._utils.files import sqlite_uri
from texloom.errors import TexloomError

APPLICATION_ID = int.from_bytes(b"txlm")
VERSION = 2

_PATIENCE_SECONDS = 120
_SCHEMA = """
CREATE TABLE about (key TEXT PRIMARY KEY, value);
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL, root BLOB NOT NULL, stamp TEXT NOT NULL, digest BLOB NOT NULL);
CREATE TABLE items (
    id INTEGER PRIMARY KEY, file INTEGER NOT NULL REFERENCES files,
    x INTEGER, y INTEGER, width INTEGER, height INTEGER,
    cell INTEGER, checksum INTEGER NOT NULL, vector BLOB NOT NULL);
CREATE INDEX items_by_file ON items (file);
CREATE TABLE links (
    id INTEGER PRIMARY KEY AUTOINCREMENT, created TEXT NOT NULL, title TEXT NOT NULL,
    kind TEXT NOT NULL, target BLOB NOT NULL,
    source BLOB, x INTEGER, y INTEGER, width INTEGER, height INTEGER,
    patch BLOB NOT NULL, picture BLOB)
"""


class NoIndex(TexloomError):
    """There is nothing at a path, or only what a first run left when it was killed."""


class Foreign(TexloomError):
    """The file is something other than an index."""


class Damaged(TexloomError):
    def __init__(self, file: Path, reason: object) -> None:
        super().__init__(
            f"{file} is damaged ({reason}). Index the images into a new file, and bring the links "
            f"over with `texloom link copy {file} NEW`"
        )


class Database(sqlite3.Connection):
    file: Path

    def get(self, key: str) -> Any:
        """A value of the table ``about``."""
        row = self.execute("SELECT value FROM about WHERE key = ?", [key]).fetchone()
        if row is None:
            raise Damaged(self.file, f"it has no {key}")
        return row[0]

    def put(self, **values: object) -> None:
        self.executemany("REPLACE INTO about VALUES (?, ?)", values.items())

    def put_space(self, space: bytes) -> None:
        """An index has the format of the release that last fitted it."""
        self.put(space=space)
        self.execute(f"PRAGMA user_version = {VERSION}")

    def count(self, table: str) -> int:
        return self.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@contextmanager
def transaction(
    file: Path, *, write: bool = False, create: bool = False, salvage: bool = False
) -> Iterator[Database]:
    """A snapshot to read, or changes that are kept only if the block ends well."""
    if not file.exists() and not create:
        raise NoIndex(f"{file}: no such index; make one with `texloom index FOLDER -o {file}`")
    if file.exists() and not file.is_file():
        raise TexloomError(f"{file} is not a file, and an index is one")
    try:
        with closing(_connect(file, write, create)) as database:
            if salvage:
                # Else SQLite reads nothing of a file that has been cut short.
                database.execute("PRAGMA writable_schema = ON")
            if create and _is_blank(database):
                database.execute("PRAGMA journal_mode = WAL")
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _check_format(database, create)
            yield database
            if write:
                database.execute("COMMIT")
                # Else a reader would keep the change in the side file, which users do not copy.
                database.execute("PRAGMA busy_timeout = 2000")
                database.execute("PRAGMA wal_checkpoint(FULL)")
    except sqlite3.Error as error:
        raise _explained(file, error) from error
    except UnicodeDecodeError as error:
        raise Damaged(file, error) from error


def _connect(file: Path, write: bool, create: bool) -> Database:
    real = file.resolve()
    mode = "mode=rwc" if create else "mode=rw"
    writable = os.access(real.parent, os.W_OK) and os.access(real, os.W_OK)
    if not (write or writable or Path(f"{real}-wal").exists()):
        # Even a reader makes side files, unless it is told that nothing is being written.
        mode = "immutable=1"
    database = sqlite3.connect(
        sqlite_uri(real, mode),
        timeout=_PATIENCE_SECONDS,
        uri=True,
        isolation_level=None,
        factory=Database,
    )
    database.file = file
    return database


def _is_blank(database: Database) -> bool:
    return not database.count("sqlite_master")


def _check_format(database: Database, create: bool) -> None:
    file = database.file
    (application,) = database.execute("PRAGMA application_id").fetchone()
    if not application and _is_blank(database):
        if not create:
            raise NoIndex(f"{file} is empty; make the index with `texloom index FOLDER -o {file}`")
        for statement in _SCHEMA.split(";"):
            database.execute(statement)
        database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {VERSION}")
    elif application != APPLICATION_ID:
        raise Foreign(f"{file} is a database, but not a texloom index")
    elif (version := database.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
        raise TexloomError(
            f"{file} has format {version}, and this texloom reads up to {VERSION}; upgrade texloom"
        )


def _explained(file: Path, error: sqlite3.Error) -> TexloomError:
    match getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF:
        case sqlite3.SQLITE_NOTADB:
            return Foreign(f"{file} is not a texloom index, or is damaged beyond reading")
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_ERROR | sqlite3.SQLITE_CONSTRAINT:
            return Damaged(file, error)
        case sqlite3.SQLITE_BUSY:
            return TexloomError(f"{file} is being written by another program; try again later")
        case _:
            return TexloomError(f"{file}: {error}")
