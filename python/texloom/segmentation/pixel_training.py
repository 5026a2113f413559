"""Training a classifier of pixels from strokes, masks or polygons."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import xxhash

from texloom._utils.progress import Progress, silent
from texloom.errors import ImageError, TexloomError
from texloom.features.inputs import raise_error
from texloom.images.annotations import MAX_CLASSES, open_annotations
from texloom.images.names import listing
from texloom.parallel.blas import one_blas_thread
from texloom.plugins.resolve import resolve
from texloom.segmentation.brightness import UNCHANGED
from texloom.segmentation.familiarity import Familiarity
from texloom.segmentation.jobs import Job
from texloom.segmentation.legend import Legend, read_class_table
from texloom.segmentation.pairing import paired, with_background
from texloom.segmentation.pixel_model import PixelModel
from texloom.segmentation.pixel_segmenter import PixelSegmenter
from texloom.segmentation.scores import PixelScores
from texloom.segmentation.strokes import Marked
from texloom.segmentation.training_set import TrainingSet, common_light
from texloom.segmentation.workspace import Workspace

if TYPE_CHECKING:
    from texloom.features.inputs import OnError
    from texloom.features.windows import Part
    from texloom.images.image_set import Source
    from texloom.segmentation.jobs import Segmentation

DEFAULT_BANK = "texture_pyramid"

_MARK_THE_BACKGROUND = (
    "What is left blank, or 0, is no class: mark the background too, or give --background if all "
    "that is blank is background."
)


def train_segmenter(
    images: Any,
    strokes: Any,
    *,
    names: Mapping[Any, str] | None = None,
    background: bool = False,
    field: str | None = None,
    layer: str | None = None,
    bank: Any = DEFAULT_BANK,
    match_brightness: bool = True,
    score: bool = True,
    on_error: OnError = None,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> PixelModel:
    """Train a classifier of pixels on what is marked in some images.

    Parameters
    ----------
    images
        A folder, a file or an array, or a list of files and arrays.
    strokes
        For each image, a label image of its size in which 0 is no label, or a file of polygons.
        A folder holds them under the images' names; an image that has none is passed over.
    names
        A name for each class. By default, those in the ``classes.csv`` of a folder of strokes.
    background
        Whether all that is not marked is a class too, numbered 0, as in a mask of objects.
    field, layer
        The attribute that holds a polygon's class, and the layer, where the file leaves a doubt.
    bank
        The filter bank, or its name. It chooses the bands and their range.
    match_brightness
        Whether to bring an image that is lit differently to the brightness of the others.
    score
        Whether to score the model on whole images, or else whole strokes, that are held out.
    on_error
        Is told of each image that cannot be read, which is then skipped. By default that raises.
    n_jobs
        Cores to use; by default all.
    progress
        Is told each stage, and how much of it is done.

    Returns
    -------
    PixelModel

    Examples
    --------
    >>> image = np.repeat(np.uint8([[60, 180]] * 40), 20, axis=1)
    >>> strokes = np.zeros((40, 40), np.uint8)
    >>> strokes[:, 5], strokes[:, 35] = 1, 2
    >>> model = texloom.train_segmenter([image], [strokes])
    >>> texloom.segment(model, image).fractions
    {1: 0.5, 2: 0.5}
    """
    pairs = paired(images, strokes, "strokes")
    in_folder = isinstance(strokes, str | os.PathLike) and Path(strokes).is_dir()
    listed, colors = read_class_table(Path(strokes)) if in_folder else ({}, {})
    trainer = Trainer(pairs.images, bank=bank, match_brightness=match_brightness, n_jobs=n_jobs)
    return trainer.fit(
        dict(enumerate(pairs.labels)),
        names=names or listed,
        colors=colors,
        background=background,
        field=field,
        layer=layer,
        score=score,
        notes=pairs.notes,
        on_error=on_error,
        progress=progress,
    )


class _Read(NamedTuple):
    """What one image's labels hold."""

    marked: Marked | None
    notes: list[str]
    expected: frozenset[object]
    numbers: Mapping[Any, int]


class Trainer:
    """Trains again and again on the same images, as their strokes change.

    It keeps the images' features between calls, which one thread must make at a time. Its models
    are those that `train_segmenter` makes of the same strokes.

    Examples
    --------
    >>> from texloom.segmentation import Trainer
    >>> trainer = Trainer([np.repeat(np.uint8([[60, 180]] * 40), 20, axis=1)])
    >>> strokes = np.zeros((40, 40), np.uint8)
    >>> strokes[:, 5], strokes[:, 35] = 1, 2
    >>> model = trainer.fit({0: strokes}, score=False)
    >>> trainer.segment(model, 0).labels[0, ::13].tolist()
    [1, 1, 2, 2]
    """

    def __init__(
        self,
        images: Sequence[Source],
        *,
        bank: Any = DEFAULT_BANK,
        match_brightness: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self._workspace = Workspace(images, resolve("filter_bank", bank).validated())
        self._match_brightness, self._n_jobs = match_brightness, n_jobs
        self._labels: dict[int, tuple[object, _Read]] = {}

    def fit(
        self,
        strokes: Mapping[int, Source],
        *,
        names: Mapping[Any, str] | None = None,
        colors: Mapping[Any, str] | None = None,
        background: bool = False,
        field: str | None = None,
        layer: str | None = None,
        score: bool = True,
        notes: Sequence[str] = (),
        on_error: OnError = None,
        progress: Progress = silent,
    ) -> PixelModel:
        """Train on the present strokes, reusing the features that earlier calls computed.

        Parameters
        ----------
        strokes : dict
            The label image of each marked image, by the image's index.
        names, colors : dict, optional
            By class. A colour is ``#rrggbb``.
        notes : list of str, optional
            Sentences to keep with the score.
        background, field, layer, score, on_error, progress : optional
            As in `texloom.train_segmenter`.

        Returns
        -------
        PixelModel
            A new model.
        """
        workspace, read = self._workspace, []
        for done, image in enumerate(sorted(strokes)):
            progress("reading the labels", done, len(strokes))
            try:
                read.append(self._read(image, strokes[image], background, field, layer))
            except ImageError as error:
                (on_error or raise_error)(error)
        if not (parts := [own.marked for own in read if own.marked]):
            raise TexloomError(f"no pixel{' of the raster' * (len(strokes) == 1)} has a label")
        if len({part.labels.dtype.kind == "U" for part in parts}) > 1:
            raise TexloomError("some classes are numbers, and some colours or names; use one kind")
        marked = Marked.merged(parts)
        notes = [*notes, *(note for own in read for note in own.notes)]
        expected = {*marked.labels.tolist(), *(one for own in read for one in own.expected)}
        _require_classes(np.unique(marked.labels), [*notes, _MARK_THE_BACKGROUND])

        images = np.unique(marked.images).tolist()
        bank = workspace.bank(images, progress)
        lighting, exposures = None, dict.fromkeys(images, UNCHANGED)
        if self._match_brightness:
            lighting, exposures = common_light(workspace, bank, marked)
        # The matrices are small, and the model must not depend on the number of threads.
        with one_blas_thread():
            training = TrainingSet.gather(workspace, bank, exposures, marked, progress)
            if lost := sorted(map(str, expected - {*training.classes.tolist()})):
                notes.append(f"Left out, as none of their pixels has data: {listing(lost)}.")
            _require_classes(training.classes, notes)
            numbers = {key: number for own in read for key, number in own.numbers.items()}
            legend = Legend.of(training.classes, numbers, names, colors)
            progress("training", 0, 1)
            network, fine = training.fit()
            familiarity = Familiarity.fit(training.in_other_light(), training.steps)
            nothing = np.zeros((len(legend.names),) * 2, np.int64)
            scores = PixelScores(legend.names, nothing, "", ["It was not scored."], True, notes)
            if score:
                from texloom.segmentation.holding_out import held_out_score

                scores = held_out_score(training, legend.names, notes, progress)
        return PixelModel(
            classes=training.classes,
            legend=legend,
            evaluation=scores,
            bank=bank,
            network=network,
            fine=fine,
            lighting=lighting,
            familiarity=familiarity,
            n_jobs=self._n_jobs,
        )

    def segment(
        self,
        model: PixelModel,
        image: int,
        *,
        part: Part | None = None,
        probabilities: bool = False,
    ) -> Segmentation:
        """Segment one of the images, reusing its features.

        Parameters
        ----------
        model : PixelModel
            From `fit`.
        image : int
            The image's index.
        part, probabilities : optional
            As in `texloom.segment`.

        Returns
        -------
        Segmentation
            What `texloom.segment` gives.
        """
        workspace = self._workspace
        segmenter = PixelSegmenter.of(
            model, workspace.raster(image), workspace.blocks(image, model.bank)
        )
        kept = dataclasses.replace(segmenter, kept=lambda *which: workspace.features(image, *which))
        return Job.of_segmenter(kept, part, self._n_jobs, probabilities).collect()

    def _read(
        self, image: int, labels: Source, background: bool, field: str | None, layer: str | None
    ) -> _Read:
        asked = _version(labels), background, field, layer
        if image in self._labels and self._labels[image][0] == asked:
            return self._labels[image][1]
        raster = self._workspace.raster(image)
        with open_annotations(labels, raster, field, layer, exact=True) as given:
            annotations = with_background(given) if background else given
            marked = Marked.read(annotations, raster.shape, image)
        notes = [f"{labels}: {note}" for note in annotations.notes]
        read = _Read(marked, notes, annotations.expected, annotations.numbers)
        self._labels[image] = asked, read
        return read


def _version(labels: Source) -> object:
    """What changes whenever the labels do."""
    if isinstance(labels, np.ndarray):
        content = np.ascontiguousarray(np.ma.filled(labels, 0))
        return labels.shape, labels.dtype, xxhash.xxh3_128_digest(content.tobytes())
    if isinstance(labels, str | os.PathLike) and Path(labels).suffix.lower() == ".png":
        return xxhash.xxh3_128_digest(Path(labels).read_bytes())
    return object()


def _require_classes(classes: Any, notes: list[str]) -> None:
    if len(classes) > MAX_CLASSES:
        raise TexloomError(
            f"the labels make {len(classes):,} classes, and the limit is {MAX_CLASSES}"
        )
    if len(classes) < 2:
        found = f"only {classes[0]}" if len(classes) else "none"
        raise TexloomError(" ".join([f"two classes are needed, and there is {found}.", *notes]))
