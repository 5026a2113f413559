"""Streams of work on Dask: in order, in bounded memory, and with nothing lost with a worker.

Nothing is scattered. The scheduler holds every task's input, so it can run any of them again.
"""

import itertools
import logging
import math
import pickle
import secrets
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple, TypeVar

import dask.config
from distributed import Client, KilledWorker
from distributed.versions import VersionMismatchWarning
from xxhash import xxh3_128_digest

from texloom.parallel import events
from texloom.parallel.context import ClusterError
from texloom.parallel.serialization import pack
from texloom.parallel.versions import guarded

J = TypeVar("J")
T = TypeVar("T")

RETURN_SECONDS = 60
"""How long a cluster may be left without any worker, once the work has begun."""

_TASK_SECONDS = 0.5
_TASK_BYTES = 8 << 20
_MOST_JOBS_A_TASK = 4096
_TASKS_A_THREAD = 3
_POLL_SECONDS = 1


@contextmanager
def connect(scheduler: str | Client, timeout: float) -> Iterator["Cluster"]:
    with ExitStack() as opened:
        # Tables go through the scheduler on purpose.
        limit = {"distributed.admin.large-graph-warning-threshold": "1 PB"}
        opened.enter_context(dask.config.set(limit))
        if not isinstance(scheduler, Client):
            opened.enter_context(_without_logs())
            scheduler = _client(scheduler, timeout)
            opened.callback(scheduler.close)
        cluster = Cluster(scheduler, timeout)
        opened.callback(cluster.tidy)
        yield cluster


class _Task(NamedTuple):
    future: Any
    jobs: int
    sent: int
    """Its own bytes, which leaves out the arrays that it shares with earlier tasks."""
    arrays: dict[bytes, Any]


class Cluster:
    def __init__(self, client: Client, timeout: float) -> None:
        self._client, self._name = client, secrets.token_hex(8)
        self._address = client.scheduler.address if client.scheduler else "(closed)"
        self._streams = itertools.count()
        self._perform = guarded("perform")
        with self._explained():
            self._await_workers(timeout)
            # A worker that cannot be reached may have just died. Every task checks again.
            for worker, fault in client.run(guarded(None), on_error="ignore").items():
                if fault:
                    raise ClusterError(f"the worker {worker} {fault}")

    def stream(
        self,
        work: Callable[[Any], Iterable[T]],
        jobs: Sequence[J],
        gather: Callable[[Sequence[J]], object] = list,
    ) -> Iterator[T]:
        """Yield from ``work(gather(some))`` for consecutive runs of the jobs.

        Its warnings, its exception and its calls of a `Relay` happen here, each in its turn.
        """
        name = f"{self._name}-{next(self._streams)}"
        ahead: deque[_Task] = deque()
        start, size = 0, 1
        try:
            with self._explained():
                packed_work, held, _ = self._send(work, {})
                workers = self._await_workers(RETURN_SECONDS)
            unserved, counted = list(workers), time.monotonic()
            while ahead or start < len(jobs):
                with self._explained():
                    if time.monotonic() > counted + _POLL_SECONDS:
                        workers, counted = self._await_workers(RETURN_SECONDS), time.monotonic()
                    room = _TASKS_A_THREAD * sum(workers.values())
                    while start < len(jobs) and len(ahead) < room:
                        # Smaller towards the end, so that the workers finish together.
                        share = max(math.ceil((len(jobs) - start) / room), size // 4)
                        some = jobs[start : (start := start + min(size, share))]
                        packed, arrays, sent = self._send(
                            gather(some), ahead[-1].arrays if ahead else {}
                        )
                        # Dask would keep all the tasks that share an array where it first lay.
                        preferred = [unserved.pop()] if unserved and (held or arrays) else None
                        future = self._client.submit(
                            self._perform,
                            name,
                            packed_work,
                            packed,
                            key=f"texloom-{secrets.token_hex(16)}",
                            workers=preferred,
                            allow_other_workers=bool(preferred),
                        )
                        ahead.append(_Task(future, len(some), sent, arrays))
                    happened, seconds = self._result(ahead[0].future)
                task = ahead.popleft()
                fullness = max(seconds / _TASK_SECONDS, (task.sent + len(happened)) / _TASK_BYTES)
                size = int(min(max(1, task.jobs / max(fullness, 1 / 16)), _MOST_JOBS_A_TASK))
                yield from events.replay(pickle.loads(happened))
        finally:
            for task in ahead:
                task.future.release()

    def tidy(self) -> None:
        with suppress(ClusterError), self._explained():
            self._client.run(guarded("forget"), self._name, on_error="ignore")

    def _send(
        self, value: object, known: dict[bytes, Any]
    ) -> tuple[tuple[bytes, list[Any]], dict[bytes, Any], int]:
        """A task's argument, its large arrays' futures by digest, and the bytes that were new."""
        payload, large = pack(value)
        digests, arrays, sent = list(map(xxh3_128_digest, large)), {}, len(payload)
        for digest, view in zip(digests, large, strict=True):
            if digest in known:
                arrays[digest] = known[digest]
            elif digest not in arrays:
                arrays[digest] = self._client.submit(bytes, bytes(view), pure=False)
                sent += view.nbytes
        return (payload, [arrays[digest] for digest in digests]), arrays, sent

    def _result(self, future: Any) -> tuple[bytes, float]:
        while True:
            try:
                result = future.result(timeout=_POLL_SECONDS)
                break
            except TimeoutError:
                self._await_workers(RETURN_SECONDS)
        if isinstance(result, str):
            holders = self._client.who_has([future]).get(future.key) or ["that took a task"]
            raise ClusterError(f"the worker {holders[0]} {result}")
        return result

    def _await_workers(self, seconds: float) -> dict[str, int]:
        """Each worker's threads, by its address."""
        due = time.monotonic() + seconds
        while not (workers := self._client.nthreads()):
            if time.monotonic() > due:
                raise ClusterError(
                    f"the scheduler at {self._address} has no workers; "
                    f"start some with: dask worker {self._address}"
                )
            time.sleep(0.1)
        return workers

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ClusterError:
            raise
        except KilledWorker as error:
            raise ClusterError(
                "the same work has killed every worker that tried it, the last being "
                f"{error.last_worker.address}; see its log, and its --memory-limit"
            ) from None
        # What a client without a scheduler raises depends on how far it has got in closing.
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise ClusterError(f"lost the scheduler at {self._address}") from error


def _client(address: str, timeout: float) -> Client:
    hint = "give the address that `dask scheduler` prints, such as tcp://HOST:8786"
    # Without an address, Dask would start a cluster of its own.
    if not isinstance(address, str) or not address.strip():
        raise ClusterError(f"{address!r} is not a scheduler's address; {hint}")
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            return Client(address.strip(), timeout=timeout, set_as_default=False)
    except OSError:
        raise ClusterError(f"no scheduler answers at {address}; {hint}") from None
    except Exception as error:
        raise ClusterError(f"cannot use the scheduler at {address} ({error}); {hint}") from error


@contextmanager
def _without_logs() -> Iterator[None]:
    """Dask logs, with tracebacks, the same failures that it raises."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client")]
    with ExitStack() as levels:
        for logger in loggers:
            levels.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield
