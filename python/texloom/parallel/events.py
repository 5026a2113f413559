"""What a task does besides returning, recorded on the worker to happen again at the client."""

import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple


class Yielded(NamedTuple):
    value: Any


class Called(NamedTuple):
    relay: int
    arguments: tuple[Any, ...]


class Warned(NamedTuple):
    warning: Warning


Event = Yielded | Called | Warned | Exception


class _Task(threading.local):
    events: list[Event] | None = None
    on_warning: Callable[[Warning], object] | None = None


_task = _Task()
_relays: "weakref.WeakValueDictionary[int, Relay]" = weakref.WeakValueDictionary()


class Relay:
    """A function that stays in this process, even if a worker calls it. It returns nothing."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function
        _relays[id(self)] = self

    def __call__(self, *arguments: Any) -> None:
        self._function(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (_record_call, id(self))


def _record_call(relay: int, *arguments: Any) -> None:
    assert _task.events is not None
    _task.events.append(Called(relay, arguments))


def record(work: Callable[[], Iterable[Any]]) -> list[Event]:
    """All that `work` yields, relays, warns of and raises, in order. It needs `by_thread`."""
    events: list[Event] = []
    _task.events, _task.on_warning = events, lambda warning: events.append(Warned(warning))
    try:
        for value in work():
            events.append(Yielded(value))
    except Exception as error:
        events.append(error)
    finally:
        _task.events = _task.on_warning = None
    return events


def replay(events: Iterable[Event]) -> Iterator[Any]:
    for event in events:
        match event:
            case Yielded(value):
                yield value
            case Called(relay, arguments):
                _relays[relay](*arguments)
            case Warned(warning):
                warnings.warn(warning, stacklevel=1)
            case _:
                raise event


@contextmanager
def by_thread() -> Iterator[None]:
    """Give each warning to the task whose thread it came from. One block serves all threads."""
    show = warnings.showwarning

    def sort(warning: Any, *where: Any, **options: Any) -> None:
        if _task.on_warning:
            _task.on_warning(warning)
        else:
            show(warning, *where, **options)

    with warnings.catch_warnings(action="always"):
        warnings.showwarning = sort  # type: ignore[assignment]
        yield


@contextmanager
def caught_warnings() -> Iterator[list[Warning]]:
    """A block's warnings. `warnings.catch_warnings` would mix up those of a worker's threads."""
    caught: list[Warning] = []
    outer = _task.on_warning
    with nullcontext() if outer else by_thread():
        _task.on_warning = caught.append
        try:
            yield caught
        finally:
            _task.on_warning = outer
