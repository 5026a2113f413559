"""From labelled images to a model."""

import os
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from texloom.arrays import Array, Floats
from texloom.cache import batches
from texloom.datasets import load_dataset
from texloom.datasets.groups import alike, join
from texloom.datasets.labels import Rule
from texloom.datasets.names import listing
from texloom.datasets.pixels import Size
from texloom.descriptors.base import Descriptor
from texloom.errors import TexloomError
from texloom.files import PathLike
from texloom.images.collection import Collection
from texloom.images.image_set import Images
from texloom.inputs import Describer, OnError, choose_descriptor, raise_error
from texloom.models.chain import Chain
from texloom.models.model import FOLDS, Model, check_classes, check_folds
from texloom.plugins.builtin import DEFAULT_CLASSIFIER
from texloom.progress import Progress, silent

MAX_SIDE = 100_000


def train(
    images: PathLike | Images,
    labels: Rule | ArrayLike | None = None,
    *,
    groups: Rule | ArrayLike | None = None,
    descriptor: Describer = None,
    reducer: Any = "none",
    classifier: Any = DEFAULT_CLASSIFIER,
    classes: Sequence[str] | None = None,
    masks: PathLike | None = None,
    resize: Size | None = None,
    tiles: int | None = None,
    folds: int = FOLDS,
    notes: Sequence[str] = (),
    on_error: OnError = None,
    n_jobs: int | None = None,
    cache: bool = True,
    progress: Progress = silent,
) -> Model:
    """Train a model on all the images, and score it by cross-validation.

    Parameters
    ----------
    images
        A folder, or a list of paths or arrays.
    labels, groups
        For a folder: a pattern on the file's name, or a CSV file; by default a label is the name
        of the image's subfolder. For a list: a value for each image. Images of one group are
        held out together, and so are copies of one image.
    descriptor
        A name, a descriptor, or a list to join. One that is fitted is used as it is.
    reducer, classifier
        Names, or scikit-learn estimators.
    classes, masks, resize, tiles
        For a folder, as in an experiment's data set. The model resizes what it predicts, too.
    notes
        Sentences to keep with the score.
    on_error
        Called with the `ImageError` of each image that is left out. By default the first is raised.
    """
    check_folds(folds)
    chosen = choose_descriptor(descriptor, n_jobs, masked=masks is not None)
    Chain.of(reducer, classifier, chosen)  # A misspelt name is refused before any work.
    for name, size in (("resize", resize), ("tiles", tiles)):
        if size is not None and not all(1 <= side <= MAX_SIDE for side in np.ravel(size)):
            raise TexloomError(f"{name}={size}: it should be from 1 to {MAX_SIDE:,} pixels")

    shapes = []
    if isinstance(images, str | os.PathLike):
        dataset = load_dataset(
            images,
            labels=_rule(labels),
            groups=_rule(groups),
            classes=classes,
            masks=masks,
            resize=resize,
            tiles=tiles,
            on_error=on_error or raise_error,
            n_jobs=chosen.threads,
            progress=progress,
        )
        collection = Collection(dataset.images().sources, names=dataset.names, on_error=on_error)
        labels, groups, notes = dataset.labels, dataset.groups, [*dataset.notes, *notes]
        shapes = [sample.shape[:2] for sample in dataset.samples]
    elif classes or masks or resize or tiles:
        raise TexloomError("classes, masks, resize and tiles are for a folder, not a list")
    else:
        collection = Collection(cast(Any, images), on_error=on_error)
    labels = _one_each(labels, len(collection), "labels")
    check_classes(list(dict.fromkeys(labels.tolist())))
    groups = np.arange(len(labels)) if groups is None else _one_each(groups, len(labels), "groups")

    def describe(fitted: Descriptor) -> tuple[Descriptor, Floats]:
        parts = []
        for indices, rows, _ in batches(fitted, collection, cache=cache):
            if indices:
                parts.append(rows)
                progress("describing", indices[-1] + 1, len(collection))
        collection.require_some()
        return fitted, np.concatenate(parts)

    progress("calibrating", 0, len(collection))
    fitted, rows = collection.with_fitted(chosen, describe)
    kept = collection.kept
    # Equal features also betray a turned or mirrored copy. Blank tiles are alike by chance.
    twins = [] if tiles else alike(row.tobytes() for row in rows.astype(np.float32))
    if parted := [same for same in twins if len(set(groups[kept[same]].tolist())) > 1]:
        sets = [" = ".join(map(collection.name, kept[same[:4]].tolist())) for same in parted]
        notes = [*notes, f"Images with equal features were held out together: {listing(sets, 4)}."]
    shapes = shapes or [collection.load(index).shape[:2] for index in kept[:: len(kept) // 15 + 1]]
    height, width = np.quantile(shapes, 0.5, axis=0, method="lower").tolist()

    with threadpool_limits(chosen.threads):
        model = Model.fit(
            fitted,
            rows,
            labels[kept],
            groups=join(len(kept), alike(groups[kept].tolist()) + twins),
            reducer=reducer,
            classifier=classifier,
            window=(height, width),
            resize=resize,
            folds=folds,
            progress=progress,
        )
    model.evaluation.notes.extend(notes)
    return model


def _rule(given: Any) -> Rule | None:
    if given is not None and not isinstance(given, str | os.PathLike | dict):
        raise TexloomError(
            "a folder's labels and groups are a pattern or a CSV file; "
            "to give a value for each image, pass a list of images"
        )
    return given


def _one_each(values: Any, count: int, what: str) -> Array:
    array = np.asarray(values)
    if array.shape != (count,):
        raise TexloomError(f"a list of {count} images needs a list of as many {what}")
    return array
