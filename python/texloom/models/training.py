"""From labelled images to a model."""

from __future__ import annotations

import inspect
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from texloom._utils import kinds, memory
from texloom._utils.files import PathLike
from texloom._utils.outputs import check_outputs
from texloom._utils.progress import Progress, silent
from texloom.datasets import Dataset, load_dataset
from texloom.datasets.augmentation import MOST_COPIES, Augmentation
from texloom.datasets.folders import Order
from texloom.datasets.labels import Rule
from texloom.errors import TexloomError
from texloom.evaluation.pipeline import Pipeline
from texloom.evaluation.strength import STRENGTHS, choose_strength
from texloom.features.inputs import OnError, raise_error
from texloom.images.fills import stated_values
from texloom.images.image_set import Images
from texloom.images.pixels import Size
from texloom.models import selection
from texloom.models.checks import check_classes, check_folds, coded
from texloom.models.examples import Examples, Labelled, Surveyed, describe
from texloom.models.model import FOLDS, Model
from texloom.models.scoring import LabelledImages, scored_on
from texloom.plugins.builtin import DEFAULT_CLASSIFIER
from texloom.plugins.resolve import Describer, choose_descriptor

MAX_SIDE = 100_000


def train(
    images: PathLike | Images,
    labels: Rule | ArrayLike | None = None,
    *,
    groups: Rule | ArrayLike | None = None,
    folders: Order | None = None,
    descriptor: Describer = None,
    reducer: Any = "none",
    classifier: Any = DEFAULT_CLASSIFIER,
    augment: str | bool | Sequence[str] = "auto",
    classes: Sequence[str] | None = None,
    masks: PathLike | None = None,
    resize: Size | None = None,
    tiles: int | None = None,
    folds: int = FOLDS,
    notes: Sequence[str] = (),
    report: PathLike | None = None,
    force: bool = False,
    on_error: OnError = None,
    n_jobs: int | None = None,
    cache: bool = True,
    progress: Progress = silent,
) -> Model:
    """Train a classifier of images, and score it by cross-validation.

    The model learns from all the images. If the folder has ``train`` beside ``val`` or ``test``,
    it learns from ``train`` and is scored on the others.

    Parameters
    ----------
    images : path, or list of paths or arrays
        A folder, by default with a subfolder for each class, or the images themselves.
    labels : str, path or list, optional
        For a folder: a regular expression on the file's name, or a CSV file; by default the name
        of the image's subfolder. For a list: a value for each image.
    groups : str, path or list, optional
        In the same forms: each image's specimen or patient. A group is held out whole, which
        prevents data leakage. Copies of one image are always held out together.
    folders : {"class/group", "group/class"}, optional
        What two levels of subfolders mean.
    descriptor : str, Descriptor or list, optional
        By default ``ring_jet``. A list is joined, and one that is fitted is used as it is.
        ``"auto"`` tries the installed general-purpose ones, and blends of them.
    reducer, classifier : str or estimator
        Names, or scikit-learn estimators; by default ``"none"`` and ``"lda"``.
    augment : str or list of str, default "auto"
        The altered copies to learn from: ``"auto"`` for every kind that suits the images and the
        descriptor, ``"none"``, some kinds (``"focus,noise"``) or all but some (``"no-scale"``).
        The kinds are focus, resampling, scale, turn, framing, exposure, colour, noise and jpeg.
    classes : list of str, optional
        For a folder: use only these classes.
    masks : path, optional
        For a folder: a folder with a mask for each image. Black is left out.
    resize : int or (int, int), optional
        For a folder: the shorter side, or the width and height. The model resizes what it
        predicts, too.
    tiles : int, optional
        For a folder: cut each image into squares of this side, and learn from those.
    folds : int, default 10
        The number of cross-validation folds.
    notes : list of str, optional
        Sentences to keep with the score.
    report : path, optional
        An HTML file in which to write the report.
    force : bool, default False
        Replace that file even if it is not an earlier report.
    on_error : callable, optional
        Called with the `ImageError` of each image that is left out. By default the first is raised.
    cache : bool, default True
        Whether to read and write the cache of features.
    n_jobs : int, optional
        Cores to use; by default all.
    progress : callable, optional
        Called with each stage, and how much of it is done.

    Returns
    -------
    Model
        Ready to `~Model.predict` or `~Model.save`. Its ``evaluation`` holds the scores.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> model = texloom.train("photos", descriptor="lbp", augment="none")
    >>> model.evaluation.accuracy > 0.9
    True
    >>> model.predict_one("new/sand.png").label
    'sand'
    """
    check_folds(folds)
    check_outputs([(report, kinds.REPORT)], [labels, groups], force=force)
    augmentation = Augmentation.of(augment)
    first, is_auto = selection.without_auto(descriptor)
    chosen = choose_descriptor(first, n_jobs, masked=masks is not None)
    pipeline = Pipeline.of(reducer, classifier, chosen)  # A misspelt name is refused at once.
    resize, tiles = (
        _size(name, size, chosen.smallest) for name, size in (("resize", resize), ("tiles", tiles))
    )

    def labelled() -> tuple[Labelled, LabelledImages | None]:
        if not isinstance(images, str | os.PathLike):
            if folders or classes or masks or resize or tiles:
                raise TexloomError("folders, classes, masks, resize and tiles are not for a list")
            return _from_list(Surveyed(images, on_error=on_error), labels, groups), None
        dataset = load_dataset(
            images,
            labels=_rule(labels),
            groups=_rule(groups),
            folders=folders,
            classes=classes,
            masks=masks,
            resize=resize,
            tiles=tiles,
            nodata=stated_values([chosen.nodata]),
            on_error=on_error or raise_error,
            n_jobs=chosen.threads,
            progress=progress,
        )
        return _from_dataset(dataset, on_error, are_tiles=bool(tiles))

    given, tested = labelled()
    memory.release_freed()
    most_copies, has_groups = selection.MOST_COPIES if is_auto else MOST_COPIES, given.has_groups
    examples = describe(given, chosen, cache, progress, augmentation, most_copies)
    with threadpool_limits(chosen.threads):
        examples = _with_strength(examples, pipeline, has_groups, progress)
        if is_auto:
            trial = selection.Selection(
                examples, given.images, pipeline, has_groups, cache, progress
            )
            examples, classifier = trial.best()
            del trial
    learned = None
    if report is not None:
        learned = LabelledImages(given.images, examples.kept, examples.labels, examples.groups)
    # Nothing else refers to the pixels, so fitting has their memory.
    del given
    memory.release_freed()
    with threadpool_limits(chosen.threads):
        model = Model.fit(
            examples.descriptor,
            examples.rows,
            examples.labels,
            groups=examples.groups,
            reducer=reducer,
            classifier=classifier,
            window=examples.window,
            resize=resize,
            folds=folds,
            cautious=not has_groups,
            copies=examples.copies,
            statistics=examples.statistics,
            progress=progress,
        )
    # A data set's images have been resized already.
    plain = replace(model, resize=None)
    evaluation, tested = (
        (model.evaluation, learned) if tested is None else scored_on(plain, tested, cache, progress)
    )
    evaluation.notes.extend(examples.notes + ([notes] if isinstance(notes, str) else [*notes]))
    if report is not None and tested is not None:
        from texloom.models.report import write_report

        title = (
            Path(images).resolve().name
            if isinstance(images, str | os.PathLike)
            else "a list of images"
        )
        write_report(report, title, plain, evaluation, tested, learned, progress)
    return replace(model, evaluation=evaluation, masked=masks is not None)


def _with_strength(
    examples: Examples, pipeline: Pipeline, has_groups: bool, progress: Progress
) -> Examples:
    if not (copies := examples.copies):
        return examples
    note = f"It learned from {len(copies):,} altered copies too"
    if "variations" in inspect.signature(pipeline.classifier.fit).parameters:
        codes, groups = (
            coded(of, len(of), "labels")[1] for of in (examples.labels, examples.groups)
        )
        strength = choose_strength(
            examples.rows,
            codes,
            groups,
            copies,
            has_groups=has_groups,
            threads=examples.descriptor.threads,
            progress=progress,
        )
        copies = replace(copies, strengths=STRENGTHS[strength])
        note += f" (strength: {strength})"
    return replace(examples, copies=copies, notes=[f"{note}.", *examples.notes])


def _from_dataset(
    dataset: Dataset, on_error: OnError, *, are_tiles: bool
) -> tuple[Labelled, LabelledImages | None]:
    """The images to learn from and, if the folders give a split, those to score."""
    labels, groups, own, tested = dataset.labels, dataset.groups, np.arange(len(dataset)), None
    if dataset.split is not None:
        own, test = dataset.given_split()
        images = dataset.images(test, on_error)
        tested = LabelledImages(images, np.arange(len(test)), labels[test], groups[test])
    check_classes(np.unique(labels[own]).tolist())
    found = Surveyed(dataset.images(own, on_error), sketch=False)
    return Labelled(
        found, labels[own], groups[own], dataset.notes, are_tiles, dataset.has_groups
    ), tested


def _from_list(images: Surveyed, labels: Any, groups: Any) -> Labelled:
    classes, codes = coded(labels, len(images), "labels")
    check_classes(classes.tolist())
    sources = np.arange(len(images)) if groups is None else coded(groups, len(images), "groups")[1]
    return Labelled(images, classes[codes], sources, has_groups=groups is not None)


def _size(name: str, given: Any, smallest: int) -> Any:
    if given is None:
        return None
    sides = np.ravel(given).tolist()
    if not all(isinstance(side, int) and smallest <= side <= MAX_SIDE for side in sides):
        raise TexloomError(f"{name}={given}: it should be from {smallest} to {MAX_SIDE:,} pixels")
    return tuple(sides) if np.ndim(given) else sides[0]


def _rule(given: Any) -> Rule | None:
    if given is not None and not isinstance(given, str | os.PathLike | dict):
        raise TexloomError(
            "a folder's labels and groups are a pattern or a CSV file; "
            "to give a value for each image, pass a list of images"
        )
    return given
