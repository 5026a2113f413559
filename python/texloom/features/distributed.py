"""Describing a set of images wherever work runs."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from texloom.descriptors.base import Descriptor
from texloom.errors import ImageError
from texloom.images.image_set import ImageSet
from texloom.images.loaders import FileLoader
from texloom.images.stack import Stack
from texloom.parallel import context
from texloom.parallel.events import Relay

T = TypeVar("T")


def spread(
    work: Callable[..., Iterable[T]], ready: Descriptor, images: ImageSet, *columns: Sequence[Any]
) -> Iterator[T]:
    """Yield from ``work(ready, images, *columns)``. Each column has a value for every image.

    On a cluster, workers call it with parts of the set, in which the images keep their places.
    What they reject is rejected here. A set that only this process can load stays here.
    """
    cluster = context.current.get()
    if cluster is None or not all(map(_can_travel, images.sources)):
        return iter(work(ready, images, *columns))
    alone = copy.copy(ready)
    alone.n_jobs = 1
    reject, screen = Relay(images.reject), images.screen()

    def gather(places: Sequence[int]) -> tuple[Any, ...]:
        own = ({place: column[place] for place in places} for column in columns)
        return _Part(images, places, reject, screen), *own

    return cluster.stream(partial(_on_part, work, alone), images.kept.tolist(), gather)


class _Part(ImageSet):
    def __init__(
        self,
        whole: ImageSet,
        places: Sequence[int],
        reject: Relay,
        screen: Callable[[Stack], object] | None,
    ) -> None:
        super().__init__([], memory=0)
        self.sources: Any = {place: _named(whole.sources[place]) for place in places}
        self._names: Any = {place: whole.name(place) for place in places}
        self._count, self._reject, self._screen = len(whole), reject, screen

    def __len__(self) -> int:
        return self._count

    def reject(self, indices: Iterable[int], error: ImageError) -> None:
        self._reject(list(indices), error)

    def screen(self) -> Callable[[Stack], object] | None:
        return self._screen

    def _runs(self) -> Iterator[range]:
        return (range(place, place + 1) for place in self.sources)


def _on_part(
    work: Callable[..., Iterable[T]], ready: Descriptor, part: tuple[Any, ...]
) -> Iterable[T]:
    return work(ready, *part)


def _can_travel(source: object) -> bool:
    return isinstance(source, str | os.PathLike | FileLoader | np.ndarray)


def _named(source: Any) -> Any:
    return Path(source) if isinstance(source, str | os.PathLike) else source
