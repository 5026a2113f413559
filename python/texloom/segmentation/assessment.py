"""Scoring a model's segmentations against masks, a reference raster or points."""

from __future__ import annotations

import functools
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from texloom._utils.progress import Progress, silent
from texloom.errors import ImageError, TexloomError
from texloom.features.inputs import raise_error
from texloom.images.annotations import Annotations, open_annotations
from texloom.images.boxes import Box, tiles_of
from texloom.images.names import listing
from texloom.images.raster_files import open_raster
from texloom.segmentation.jobs import AnyModel, Job, Windows, opened
from texloom.segmentation.legend import Legend
from texloom.segmentation.pairing import paired, with_background
from texloom.segmentation.scores import PixelScores
from texloom.segmentation.tiles import NO_CLASS, TilePrediction

if TYPE_CHECKING:
    from texloom._utils.arrays import Array
    from texloom._utils.files import PathLike
    from texloom.features.inputs import OnError

_BACKGROUNDS = (0, "#000000", "background")
_MASK_VALUES = ({0, 1}, {0, 255})


def evaluate(
    model: AnyModel | PathLike,
    images: Any,
    truth: Any,
    *,
    field: str | None = None,
    layer: str | None = None,
    on_error: OnError = None,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> PixelScores:
    """Segment images, and compare the result with a reference wherever that has a label.

    Parameters
    ----------
    model
        Any that `segment` takes.
    images
        A folder, a file or an array, or a list of files and arrays.
    truth
        For each image, a mask or reference raster of its size, or a file of points or polygons. A
        folder holds them under the images' names. Its classes are matched to the model's by name,
        or else by number. 0 is no label, unless the model has a class for the background.
    field, layer
        The attribute that holds a point's class, and the layer, where the file leaves a doubt.
    on_error
        Is told of each image that cannot be scored, which is then skipped. By default that raises.
    n_jobs
        Cores to use; by default all.
    progress
        Is told each stage, and how much of it is done.

    Returns
    -------
    PixelScores

    Examples
    --------
    >>> truth = np.repeat(np.uint8([[1, 2]] * 40), 20, axis=1)
    >>> image, strokes = 80 * truth, truth * (np.arange(40) % 30 == 5)
    >>> model = texloom.train_segmenter([image], [strokes], score=False)
    >>> texloom.segmentation.evaluate(model, [image], [truth]).mean_iou
    1.0
    """
    if truth is None:
        raise TexloomError("give the masks, the reference raster or the points with --truth")
    ready, pairs = opened(model, Windows()), paired(images, truth, "truth")
    counts, notes, scored = Counter[tuple[object, int]](), list(pairs.notes), 0
    numbers: dict[object, int] = {}
    for done, (image, labels) in enumerate(zip(pairs.images, pairs.labels, strict=True)):
        progress("evaluating", done, len(pairs.images))
        try:
            with (
                open_raster(image) as raster,
                open_annotations(labels, raster, field, layer, exact=True) as reference,
            ):
                job = Job.of(ready, raster, Windows(), None, n_jobs)
                classes, legend = job.segmenter.classes.tolist(), job.segmenter.legend
                is_mask = not reference.whole and any(own in _BACKGROUNDS for own in classes)
                counts += _compare(job, with_background(reference) if is_mask else reference)
        except ImageError as error:
            (on_error or raise_error)(error)
        else:
            notes += [f"{labels}: {note}" for note in reference.notes]
            numbers |= reference.numbers
            scored += 1
    if not counts:
        raise TexloomError("no pixel has both data and a label in the truth")

    names, found = list(legend.names), {label for label, _ in counts}
    rows = _matched(found, numbers, classes, legend)
    unknown = sorted(found - rows.keys(), key=str)
    if not rows:
        raise TexloomError(
            f"the truth's classes ({listing(list(map(str, unknown)))}) are none of the model's "
            f"({listing(names)}); give them the same names or numbers"
        )
    if unknown:
        notes.append(f"Not among the model's classes: {listing(list(map(str, unknown)))}.")
    if len(found) == 1 and found.isdisjoint(_BACKGROUNDS):
        notes.append(
            "The truth has one class, and what is blank in it was not scored, so false finds do "
            "not count. If that is background, give it the number of the model's class for it."
        )
    rows |= {label: len(names) + index for index, label in enumerate(unknown)}
    names += map(str, unknown)
    matrix = np.zeros((len(names), len(names)), np.int64)
    for (label, code), count in counts.items():
        matrix[rows[label], code] += count
    heading = f"{matrix.sum():,} labelled pixels in {scored:,} image{'s' * (scored > 1)}"
    return PixelScores(names, matrix, heading, notes)


def _matched(
    labels: set[object], numbers: dict[object, int], classes: list[object], legend: Legend
) -> dict[object, int]:
    """The index in the model's classes of each of the truth's labels that it has."""
    # Programs store a mask's objects as 1 or as 255.
    if set(classes) in _MASK_VALUES and labels in _MASK_VALUES:
        return {label: int(label != 0) for label in labels}
    spellings = legend.values.tolist(), legend.names, classes
    code_of = {str(key): code for keys in spellings for code, key in enumerate(keys)}
    codes = {
        label: code_of.get(str(label), code_of.get(str(numbers.get(label)))) for label in labels
    }
    return {label: code for label, code in codes.items() if code is not None}


def _compare(job: Job, reference: Annotations) -> Counter[tuple[object, int]]:
    """Pixels by their label in the reference and their code in the map."""
    tiles, counts = tiles_of(job.part.shape, job.segmenter.side), Counter[tuple[object, int]]()
    if len(tiles) > 1 and reference.whole:
        tiles = [tile for tile in tiles if reference.read(tile).any()]
    label = functools.cache(reference.label)
    with job.run(_codes, tiles=tiles) as results:
        for tile, codes in zip(tiles, results, strict=True):
            marks = reference.read(tile)
            both = (marks > 0) & (codes != NO_CLASS)
            classes = len(job.segmenter.classes)
            cells, sizes = np.unique(
                marks[both] * np.int64(classes) + codes[both], return_counts=True
            )
            for cell, size in zip(cells.tolist(), sizes.tolist(), strict=True):
                counts[label(cell // classes), cell % classes] += size
    reference.check()
    return counts


def _codes(tile: Box, found: TilePrediction) -> Array:
    return found.codes
