"""Describing a set of images wherever work runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from texloom.errors import ImageError
from texloom.features.regions import Regions
from texloom.images.image_set import ImageSet
from texloom.parallel.events import Relay
from texloom.parallel.ordered import here_or_on_cluster

if TYPE_CHECKING:
    from texloom.features.extractor import Extractor

T = TypeVar("T")


def spread(
    work: Callable[..., Iterator[T]],
    extractor: Extractor[Any],
    images: ImageSet,
    regions: Regions | None,
) -> Iterator[T]:
    """Yield from ``work(extractor, images, regions)``.

    On a cluster, workers call it with parts of the set, in which the images keep their indices.
    What they reject is rejected here. A set that only this process can load stays here.
    """
    reject, report, screen = Relay(images.reject), Relay(images.report), images.screen()

    def jobs() -> list[int] | None:
        kept = images.kept.tolist()
        return kept if all(images.portable(index) is not None for index in kept) else None

    def gather(indices: Sequence[int]) -> tuple[ImageSet, Regions | None]:
        return _Part(images, indices, reject, report, screen), regions and regions.of_images(
            indices
        )

    here = partial(work, extractor, images, regions)
    return here_or_on_cluster(here, partial(_on_part, work, extractor), jobs, gather)


class _Part(ImageSet):
    def __init__(
        self, whole: ImageSet, indices: Sequence[int], reject: Relay, report: Relay, screen: Any
    ) -> None:
        super().__init__([], on_error=report, memory=0)
        self.sources: Any = {index: whole.portable(index) for index in indices}
        self._names: Any = {index: whole.name(index) for index in indices}
        self._count, self._reject, self._screen = len(whole), reject, screen

    def __len__(self) -> int:
        return self._count

    def reject(self, indices: Iterable[int], error: ImageError) -> None:
        self._reject(list(indices), error)

    def screen(self) -> Any:
        return self._screen

    def _runs(self) -> Iterator[range]:
        return (range(index, index + 1) for index in self.sources)


def _on_part(
    work: Callable[..., Iterator[T]], extractor: Extractor[Any], part: tuple[Any, ...]
) -> Iterator[T]:
    return work(extractor.on_one_thread(), *part)
