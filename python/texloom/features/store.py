"""The cache's files: SQLite tables of records by key, which are never trusted or relied on.

Every record carries a checksum of its key and content. A damaged file is started afresh, and one
that cannot be used is done without.
"""

import dataclasses
import json
import os
import sqlite3
import time
import warnings
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import platformdirs
from xxhash import xxh3_64_digest, xxh3_128

from texloom._utils.files import sqlite_uri

MAX_BYTES = 10 << 30
"""Past this, the files that were used longest ago make room for a new one."""

_FORMAT = 1
_FILES = "texloom-*.sqlite"
_CHECKSUM = 8
_KEYS_A_QUERY = 500
_SECONDS_A_COMMIT = 0.2
_SHARING_VIOLATION = 32
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class CacheWarning(UserWarning):
    """The cache cannot be used; the results are not affected."""


@dataclasses.dataclass(frozen=True)
class Entry:
    """One of the cache's files."""

    file: Path
    name: str
    parameters: dict[str, Any]
    records: int
    size: int
    used: float


def folder() -> Path:
    """``TEXLOOM_CACHE``, or else the platform's folder for caches."""
    moved = os.environ.get("TEXLOOM_CACHE")
    return Path(moved).expanduser() if moved else platformdirs.user_cache_path("texloom")


def entries() -> list[Entry]:
    """The cache's files, the last used first."""
    found = []
    for file, status in _files():
        name, parameters, count = "(damaged)", {}, 0
        address = sqlite_uri(file.resolve(), "mode=rw")
        with (
            suppress(sqlite3.Error, TypeError, ValueError),
            closing(sqlite3.connect(address, uri=True)) as database,
        ):
            (count,) = database.execute("SELECT count(*) FROM records").fetchone()
            name, parameters = json.loads(database.execute("SELECT text FROM about").fetchone()[0])
        found.append(Entry(file, name, parameters, count, status.st_size, status.st_mtime))
    return found


def clear() -> int:
    """Delete the cache's files, and nothing else in its folder. Returns the bytes freed."""
    return sum(status.st_size for file, status in _files() if _delete(file))


class Store:
    """The file for `key`. `about` is the name and parameters by which `entries` lists it."""

    def __init__(self, key: str, about: object) -> None:
        self._file = folder() / _FILES.replace(
            "*", xxh3_128(f"{_FORMAT} {key}".encode()).hexdigest()
        )
        self._about = json.dumps(about, default=str)
        self._database: sqlite3.Connection | None = None
        self._unsaved: list[tuple[int, bytes]] = []
        self._saved_at = time.monotonic()
        self._open(again=True)

    def read(self, keys: Sequence[bytes]) -> list[bytes | None]:
        """Each key's content, if it is there and sound. The first 8 bytes must tell keys apart."""
        numbers = [int.from_bytes(key[:8], signed=True) for key in keys]
        found: dict[int, bytes] = {}
        try:
            for start in range(0, len(numbers), _KEYS_A_QUERY):
                some = numbers[start : start + _KEYS_A_QUERY]
                marks = ",".join("?" * len(some))
                query = f"SELECT id, CAST(record AS BLOB) FROM records WHERE id IN ({marks})"
                found.update(self._database.execute(query, some) if self._database else ())
        except (sqlite3.Error, ValueError) as error:
            self._recover(error)
        return [
            content
            if (record := found.get(number))
            and record[:_CHECKSUM] == xxh3_64_digest(key + (content := record[_CHECKSUM:]))
            else None
            for key, number in zip(keys, numbers, strict=True)
        ]

    def write(self, contents: Sequence[tuple[bytes, bytes]]) -> None:
        """Add keys with their contents. Writes that come in quick succession share a commit."""
        self._unsaved += [
            (int.from_bytes(key[:8], signed=True), xxh3_64_digest(key + content) + content)
            for key, content in contents
        ]
        if time.monotonic() - self._saved_at > _SECONDS_A_COMMIT:
            self._save()

    def close(self) -> None:
        self._save()
        self._disconnect()

    def delete(self) -> None:
        self._disconnect()
        with suppress(OSError):
            _delete(self._file)

    def _open(self, *, again: bool) -> None:
        try:
            if not self._file.exists():
                self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
                _make_room()
                self._file.touch(0o600)
            _make_private(self._file)
            self._database = sqlite3.connect(self._file, timeout=10, check_same_thread=False)
            # The journal covers a killed process, and the checksums a power cut.
            self._database.execute("PRAGMA synchronous = OFF")
            if not self._database.execute("SELECT 1 FROM sqlite_master").fetchone():
                with self._database as database:
                    database.execute("BEGIN IMMEDIATE")
                    database.execute("CREATE TABLE IF NOT EXISTS about (text)")
                    database.execute(
                        "CREATE TABLE IF NOT EXISTS records (id INTEGER PRIMARY KEY, record)"
                    )
                    database.execute("INSERT INTO about VALUES (?)", [self._about])
            with suppress(OSError):
                os.utime(self._file)
        except (sqlite3.Error, OSError, ValueError) as error:
            self._recover(error, again=again)

    def _save(self) -> None:
        records, self._unsaved = self._unsaved, []
        if records and self._database:
            try:
                with self._database as database:
                    database.executemany("REPLACE INTO records VALUES (?, ?)", sorted(records))
            except (sqlite3.Error, ValueError) as error:
                self._recover(error)
        self._saved_at = time.monotonic()

    def _recover(self, error: Exception, *, again: bool = True) -> None:
        """Start a damaged file afresh. A full, locked or read-only one is done without."""
        self._disconnect()
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
        # A damaged header can make SQLite take a file for one that it may only read.
        is_writable = all(os.access(path, os.W_OK) for path in (self._file, self._file.parent))
        is_damaged = code & 0xFF in _DAMAGED or (code == sqlite3.SQLITE_READONLY and is_writable)
        if again and code == sqlite3.SQLITE_READONLY_DBMOVED:
            self._open(again=False)  # Another process cleared the cache.
        elif again and is_damaged and not isinstance(error, OSError):
            self.delete()
            self._open(again=False)
        else:
            message = f"going on without the cache in {self._file.parent}: {error}"
            warnings.warn(message, CacheWarning, stacklevel=1)

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
        self._database = None


def _files() -> list[tuple[Path, os.stat_result]]:
    found = []
    for file in folder().glob(_FILES):
        with suppress(FileNotFoundError):  # Another run may be making room.
            found.append((file, file.stat()))
    return sorted(found, key=lambda item: -item[1].st_mtime)


def _make_private(file: Path) -> None:
    """Close a file to other accounts, and its folder too unless that holds anything else."""
    with suppress(OSError):
        if file.stat().st_mode & 0o077:
            file.chmod(0o600)
        home = file.parent
        if home.stat().st_mode & 0o077 and all(p.match(f"{_FILES}*") for p in home.iterdir()):
            home.chmod(0o700)


def _make_room() -> None:
    total = 0
    for file, status in _files():
        if (total := total + status.st_size) > MAX_BYTES:
            _delete(file)


def _delete(file: Path) -> bool:
    """False for a file that another run has open, which on Windows has to stay."""
    try:
        file.unlink(missing_ok=True)
        file.with_name(f"{file.name}-journal").unlink(missing_ok=True)
    except PermissionError as error:
        if getattr(error, "winerror", None) != _SHARING_VIOLATION:
            raise
        return False
    return True
