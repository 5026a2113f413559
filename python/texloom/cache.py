"""The feature cache: a SQLite file for each fitted descriptor, with a row for each image.

A file is named by a hash of the descriptor's parameters, calibration and code, and a row by a
hash of the prepared pixels and mask. Every row carries a checksum. Whatever goes wrong with the
cache, the features are computed instead.
"""

import dataclasses
import json
import os
import sqlite3
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs
from xxhash import xxh3_64_digest, xxh3_128

from texloom import fingerprints
from texloom.arrays import Floats
from texloom.descriptors.base import Descriptor
from texloom.images.image_set import Images, ImageSet
from texloom.images.stack import Stack

MAX_BYTES = 10 << 30
"""Past this, the files that were used longest ago make room for a new one."""

_FORMAT = 1
_FILES = "features-*.sqlite"
_CHECKSUM = 8
_KEYS_A_QUERY = 500
_SECONDS_A_COMMIT = 0.2


class CacheWarning(UserWarning):
    """The cache cannot be used; the results are not affected."""


class Batch(NamedTuple):
    indices: list[int]
    """The images' places in their set."""
    rows: Floats
    seconds: float
    """What the rows took to compute, now or when they were cached."""


@dataclasses.dataclass(frozen=True)
class Entry:
    """What the cache holds for one fitted descriptor."""

    file: Path
    descriptor: str
    parameters: dict[str, Any]
    images: int
    size: int
    used: float


def folder() -> Path:
    """``TEXLOOM_CACHE``, or else the platform's folder for caches."""
    moved = os.environ.get("TEXLOOM_CACHE")
    return Path(moved).expanduser() if moved else platformdirs.user_cache_path("texloom")


def batches(descriptor: Descriptor, images: Images, *, cache: bool = True) -> Iterator[Batch]:
    """`Descriptor.transform_batches`, computing only the rows that the cache lacks."""
    ready = descriptor.ready()
    images = images if isinstance(images, ImageSet) else ImageSet(images, memory=0)
    code = fingerprints.of_code(ready) if cache else None
    with closing(_Store(ready, code)) as store:
        for stacks in ready.batches(images):
            timed = _timed_rows(ready, stacks) if code is None else store.timed_rows(stacks)
            indices = [index for stack in stacks for index in stack.indices]
            yield Batch(*ready.accept(images, indices, timed[:, 1:]), float(timed[:, 0].sum()))


def entries() -> list[Entry]:
    """The cache's files, the last used first."""
    found = []
    for file, status in _files():
        name, parameters, count = "(damaged)", {}, 0
        address = f"{file.resolve().as_uri()}?mode=rw"
        with (
            suppress(sqlite3.Error, TypeError, ValueError),
            closing(sqlite3.connect(address, uri=True)) as database,
        ):
            (count,) = database.execute("SELECT count(*) FROM features").fetchone()
            name, parameters = json.loads(database.execute("SELECT text FROM about").fetchone()[0])
        found.append(Entry(file, name, parameters, count, status.st_size, status.st_mtime))
    return found


def clear() -> int:
    """Delete the cache's files, and nothing else in its folder. Returns the bytes freed."""
    files = _files()
    for file, _ in files:
        _delete(file)
    return sum(status.st_size for _, status in files)


class _Store:
    """One descriptor's file. A record is a checksum, the seconds taken, then the features."""

    def __init__(self, descriptor: Descriptor, code: str | None) -> None:
        self._descriptor = descriptor
        self._database: sqlite3.Connection | None = None
        self._unsaved: list[tuple[int, bytes]] = []
        self._saved_at = time.monotonic()
        if code is not None:
            key = f"{_FORMAT} {code} {fingerprints.of_setting(descriptor)}"
            self._file = folder() / _FILES.replace("*", xxh3_128(key.encode()).hexdigest())
            self._open(again=True)

    def timed_rows(self, stacks: Sequence[Stack]) -> Floats:
        keys = [key for stack in stacks for key in _keys(stack)]
        numbers = [int.from_bytes(key[:8], signed=True) for key in keys]
        stored = self._read(numbers)
        records = [stored.get(number, b"") for number in numbers]
        lacking = [
            place
            for place, (key, record) in enumerate(zip(keys, records, strict=True))
            if not record or record[:_CHECKSUM] != xxh3_64_digest(key + record[_CHECKSUM:])
        ]
        if lacking:
            timed = _timed_rows(self._descriptor, _only(stacks, lacking))
            finite = np.asarray(np.isfinite(timed).all(axis=1)).tolist()
            for place, row, keep in zip(lacking, timed, finite, strict=True):
                payload = row.tobytes()
                records[place] = xxh3_64_digest(keys[place] + payload) + payload
                if keep:
                    self._unsaved.append((numbers[place], records[place]))
            if time.monotonic() - self._saved_at > _SECONDS_A_COMMIT:
                self._save()
            if len(lacking) == len(keys):
                return timed
        # A row that measured nothing may be a lone NaN.
        size, nan = max(map(len, records)), np.float64("nan").tobytes()
        joined = bytearray().join(r + nan * ((size - len(r)) // len(nan)) for r in records)
        return np.frombuffer(joined).reshape(len(keys), -1)[:, 1:]

    def close(self) -> None:
        self._save()
        self._disconnect()

    def _open(self, *, again: bool) -> None:
        about = fingerprints.written(self._descriptor)
        try:
            if not self._file.exists():
                self._file.parent.mkdir(parents=True, exist_ok=True)
                _make_room()
            self._database = sqlite3.connect(self._file, timeout=10, check_same_thread=False)
            # The journal covers a killed process, and the checksums a power cut.
            self._database.execute("PRAGMA synchronous = OFF")
            if not self._database.execute("SELECT 1 FROM sqlite_master").fetchone():
                with self._database as database:
                    database.execute("BEGIN IMMEDIATE")
                    database.execute("CREATE TABLE IF NOT EXISTS about (text)")
                    database.execute(
                        "CREATE TABLE IF NOT EXISTS features (id INTEGER PRIMARY KEY, record)"
                    )
                    database.execute(
                        "INSERT INTO about VALUES (?)", [json.dumps(about, default=str)]
                    )
            with suppress(OSError):
                os.utime(self._file)
        except (sqlite3.Error, OSError, ValueError) as error:
            self._recover(error, again=again)

    def _read(self, numbers: list[int]) -> dict[int, bytes]:
        found: dict[int, bytes] = {}
        try:
            for start in range(0, len(numbers) if self._database else 0, _KEYS_A_QUERY):
                assert self._database is not None
                some = numbers[start : start + _KEYS_A_QUERY]
                marks = ",".join("?" * len(some))
                query = f"SELECT id, CAST(record AS BLOB) FROM features WHERE id IN ({marks})"
                found.update(self._database.execute(query, some))
        except (sqlite3.Error, ValueError) as error:
            self._recover(error)
        return found

    def _save(self) -> None:
        records, self._unsaved = self._unsaved, []
        if records and self._database:
            try:
                with self._database as database:
                    database.executemany("REPLACE INTO features VALUES (?, ?)", sorted(records))
            except (sqlite3.Error, ValueError) as error:
                self._recover(error)
        self._saved_at = time.monotonic()

    def _recover(self, error: Exception, *, again: bool = True) -> None:
        """Start a damaged file afresh. A full, locked or read-only one is done without."""
        self._disconnect()
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        damaged = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
        if again and damaged and not isinstance(error, OSError):
            with suppress(OSError):
                _delete(self._file)
            self._open(again=False)
        else:
            message = f"going on without the cache in {self._file.parent}: {error}"
            warnings.warn(message, CacheWarning, stacklevel=1)

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
        self._database = None


def _timed_rows(descriptor: Descriptor, stacks: Sequence[Stack]) -> Floats:
    """Each image's share of the seconds taken, then its features."""
    began = time.perf_counter()
    rows = descriptor.rows(stacks)
    return np.column_stack([np.full(len(rows), (time.perf_counter() - began) / len(rows)), rows])


def _keys(stack: Stack) -> list[bytes]:
    pixels = stack.pixels
    if stack.valid is not None or np.ma.isMaskedArray(pixels):
        return [fingerprints.of_arrays(image.pixels, image.valid) for image in stack]
    # The same digests as `of_arrays` gives, without its cost for each small image.
    header = xxh3_128(f"{pixels.dtype.str}{pixels.shape[1:]}".encode())
    keys = []
    for image in np.ascontiguousarray(pixels):
        digest = header.copy()
        digest.update(image.data)
        keys.append(digest.digest())
    return keys


def _only(stacks: Sequence[Stack], places: list[int]) -> list[Stack]:
    """The images at these places of a batch."""
    wanted = np.zeros(sum(map(len, stacks)), bool)
    wanted[places] = True
    kept, start = [], 0
    for stack in stacks:
        keep = wanted[start : (start := start + len(stack))]
        if keep.all():
            kept.append(stack)
        elif keep.any():
            pixels = stack.pixels[keep]
            pixels.flags.writeable = False
            valid = None if stack.valid is None else stack.valid[keep]
            indices = np.compress(keep, stack.indices).tolist()
            kept.append(dataclasses.replace(stack, pixels=pixels, valid=valid, indices=indices))
    return kept


def _files() -> list[tuple[Path, os.stat_result]]:
    found = []
    for file in folder().glob(_FILES):
        with suppress(FileNotFoundError):  # Another run may be making room.
            found.append((file, file.stat()))
    return sorted(found, key=lambda item: -item[1].st_mtime)


def _make_room() -> None:
    total = 0
    for file, status in _files():
        if (total := total + status.st_size) > MAX_BYTES:
            _delete(file)


def _delete(file: Path) -> None:
    file.unlink(missing_ok=True)
    file.with_name(f"{file.name}-journal").unlink(missing_ok=True)
