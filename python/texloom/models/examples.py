"""Labelled images as rows of features, in the groups that an honest score keeps whole."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from texloom._utils import spilled
from texloom._utils.arrays import Array, Floats, Integers
from texloom._utils.progress import Progress
from texloom.datasets.augmentation import (
    MOST_COPIES,
    NO_AUGMENTATION,
    Augmentation,
    Copies,
    describe_copies,
)
from texloom.datasets.crops import crops_of_one_image
from texloom.datasets.groups import alike, join
from texloom.datasets.near_duplicates import SKETCH_SIZE, equal_rows, near_duplicates, sketches
from texloom.datasets.notes import on_held_together
from texloom.descriptors.base import Descriptor
from texloom.features import Extractor
from texloom.features.collection import Collection
from texloom.images.stack import Stack
from texloom.models.image_statistics import STATISTICS, statistics

T = TypeVar("T")


class Surveyed(Collection):
    """Keeps the sketch of each image that passes, so that none is decoded for that.

    A data set has looked for copies already, and needs no sketches.
    """

    def __init__(self, images: Any, *, sketch: bool = True, **options: Any) -> None:
        super().__init__(images, **options)
        self.sketches = np.zeros((len(self), SKETCH_SIZE), np.float32) if sketch else None

    def portable(self, index: int) -> Any:
        """A sketch that a worker made would be lost."""
        return super().portable(index) if self.sketches is None else None

    def map(self, work: Callable[[Stack], T], threads: int = 1) -> Iterator[T]:
        def surveyed(stack: Stack) -> T:
            own = slice(stack.indices[0], stack.indices[-1] + 1)
            if self.sketches is not None:
                self.sketches[own] = sketches(stack.preview)
            return work(stack)

        return super().map(surveyed, threads)


@dataclass(frozen=True, eq=False)
class Labelled:
    images: Surveyed
    labels: Array
    groups: Integers
    notes: Sequence[str] = ()
    are_tiles: bool = False
    has_groups: bool = False
    """Whether the user said which images share a specimen."""


@dataclass(frozen=True, eq=False)
class Examples:
    """What is left to train on. It holds no pixels."""

    descriptor: Descriptor
    rows: Floats
    """Of a very large set, a `SpilledTable`."""
    labels: Array
    groups: Integers
    window: tuple[int, int]
    notes: list[str]
    statistics: Floats
    kept: Integers
    """The index of each row's image."""
    copies: Copies | None = None
    seconds: float = 0
    """What one row took to compute."""


def describe(
    given: Labelled,
    descriptor: Descriptor,
    cache: bool,
    progress: Progress,
    augmentation: Augmentation = NO_AUGMENTATION,
    most_copies: int = MOST_COPIES,
) -> Examples:
    images = given.images

    def table(extractor: Extractor[Descriptor]) -> tuple[Descriptor, Floats, Floats, float]:
        """The features; beside them each image's statistics, height and width; and the seconds."""
        width, count, seconds = len(extractor.names), 0, 0.0
        is_large = len(images) * width > spilled.MOST_IN_MEMORY
        rows: Any = spilled.SpilledTable(width) if is_large else np.empty((len(images), width))
        about = np.empty((len(images), len(STATISTICS) + 2))
        for batch in replace(extractor, extra=statistics).describe(
            images, cache=cache, progress=progress
        ):
            own = slice(count, count := count + len(batch.rows))
            about[own] = np.hstack([batch.rows[:, width:], [box.shape for box in batch.boxes]])
            seconds += batch.seconds
            if is_large:
                rows.append(batch.rows[:, :width])
            else:
                rows[own] = batch.rows[:, :width]
        images.require_some()
        return extractor.descriptor, rows if is_large else rows[:count], about[:count], seconds

    progress("calibrating", 0, len(images))
    fitted, rows, about, seconds = images.with_fitted(descriptor, table)
    measured, shapes = np.hsplit(about, [-2])
    kept = images.kept
    groups, notes = _with_duplicates_joined(given, rows)
    height, width = np.quantile(shapes.astype(int), 0.5, axis=0, method="lower").tolist()
    copies = describe_copies(
        Extractor(fitted),
        images,
        kept,
        augmentation,
        pixels=height * width,
        most=most_copies,
        cache=cache,
        progress=progress,
    )
    return Examples(
        descriptor=fitted,
        rows=rows,
        labels=given.labels[kept],
        groups=groups,
        window=(height, width),
        notes=[*given.notes, *notes],
        statistics=measured,
        kept=kept,
        copies=copies,
        seconds=seconds / len(rows),
    )


def _with_duplicates_joined(given: Labelled, rows: Floats) -> tuple[Integers, list[str]]:
    """The groups of the images that were kept, and a note on each way in which some were joined."""
    images, kept = given.images, given.images.kept
    groups, notes = given.groups[kept], []
    # Equal features betray a turned or mirrored copy. Blank tiles are alike by chance.
    duplicates = {"with equal features": [] if given.are_tiles else equal_rows(rows)}
    if images.sketches is not None:
        labels, names = given.labels[kept].tolist(), list(map(images.name, kept.tolist()))
        duplicates |= {
            "that look like copies": near_duplicates(images.sketches[kept], labels),
            "that are named as crops of one image": crops_of_one_image(names, labels, groups)[0],
        }
    for how, sets in duplicates.items():
        if spanning := [same for same in sets if np.ptp(groups[same])]:
            named = [" = ".join(map(images.name, kept[same[:4]].tolist())) for same in spanning]
            notes.append(on_held_together(how, named))
            groups = join(len(kept), alike(groups.tolist()) + spanning)
    return groups, notes
