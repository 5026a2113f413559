"""A table of features that is kept in a temporary file, since it would not fit in memory."""

import tempfile
import threading
import weakref
from collections.abc import Iterator

import numpy as np

from texloom._utils.arrays import Floats, Integers

MOST_IN_MEMORY = 1 << 24
"""Values."""

_BLOCK_VALUES = 1 << 20


class SpilledTable:
    """Gives some of its rows when it is indexed, and all of them to `numpy.asarray`."""

    def __init__(self, width: int) -> None:
        self.shape, self.size = (0, width), 0
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, rows: Floats) -> None:
        """Rows are all appended before any is read."""
        self._file.write(np.ascontiguousarray(rows, np.float64).data)
        self.shape, self.size = (len(self) + len(rows), self.shape[1]), self.size + rows.size

    def blocks(self) -> Iterator[tuple[Integers, Floats]]:
        """Runs of indices, each with its rows."""
        parts = np.array_split(np.arange(len(self)), 1 + self.size // _BLOCK_VALUES)
        return ((indices, self[indices]) for indices in parts)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, indices: Integers) -> Floats:
        rows = np.empty((len(indices), self.shape[1]))
        starts = np.flatnonzero(np.diff(indices, prepend=-2) != 1)
        with self._lock:
            for start, run in zip(starts, np.split(rows, starts[1:]), strict=False):
                self._file.seek(int(indices[start]) * rows.strides[0])
                self._file.readinto(run.data)
        return rows

    def __iter__(self) -> Iterator[Floats]:
        return (row for _, rows in self.blocks() for row in rows)

    def __array__(self, dtype: object = None, copy: object = None) -> Floats:
        return self[np.arange(len(self))]
