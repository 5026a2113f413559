"""A task, as a worker does it."""

import pickle
import threading
import time
import traceback
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from texloom.parallel import events
from texloom.parallel.blas import one_blas_thread, process_wide
from texloom.parallel.context import ClusterError
from texloom.parallel.serialization import unpack

Sent = tuple[bytes, list[bytes]]
"""A pickle and its large arrays."""

_MOST_KEPT = 4

_lock = threading.Lock()
_kept: dict[str, Any] = {}
"""The latest streams' work, unpacked, since that may have meant decoding a large picture."""
_warnings_by_thread = process_wide(events.by_thread)


def perform(stream: str, work: Sent, jobs: Sent) -> str | tuple[bytes, float]:
    """The events of ``work(jobs)`` and the seconds that it took, or what this worker lacks."""
    try:
        with _lock:
            _kept[stream] = function = _kept.pop(stream, None) or unpack(*work)
            if len(_kept) > _MOST_KEPT:
                del _kept[next(iter(_kept))]
        argument = unpack(*jobs)
    except ClusterError as error:
        return str(error)
    with _warnings_by_thread(), one_blas_thread():
        began = time.perf_counter()
        happened = events.record(lambda: function(argument))
        seconds = time.perf_counter() - began
    if happened and isinstance(happened[-1], Exception):
        happened[-1] = _portable(happened[-1])
    return cloudpickle.dumps(happened), seconds


def forget(client: str) -> None:
    """Let go of what the streams of one client had open."""
    for stream in list(_kept):
        if stream.startswith(client):
            _kept.pop(stream, None)


def _portable(error: Exception) -> Exception:
    """With its traceback, which pickling drops, and of a type that can be unpickled."""
    trace = "".join(traceback.format_exception(error))
    try:
        sent: Exception = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        sent = RuntimeError(f"{type(error).__name__}: {error}")
    sent.add_note(f"On the worker:\n{trace}")
    return sent
