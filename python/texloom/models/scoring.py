"""Scoring a trained classifier on labelled images that it has not seen."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Integers
from texloom._utils.files import PathLike
from texloom._utils.progress import Progress, silent
from texloom.datasets.clutter import without_clutter
from texloom.datasets.crops import crops_of_one_image
from texloom.datasets.folders import Folders
from texloom.datasets.groups import alike, join
from texloom.datasets.labels import Rule, assign, table_of
from texloom.datasets.near_duplicates import SKETCH_SIZE, near_duplicates, sketches
from texloom.datasets.notes import naming
from texloom.errors import ImageError, TexloomError
from texloom.evaluation.scores import Evaluation, Outcomes
from texloom.features.inputs import Inputs, OnError, raise_error
from texloom.images.image_set import ImageSet
from texloom.images.names import Finder, image_names, listing
from texloom.models.predictions import Predictions

if TYPE_CHECKING:
    from texloom.models.model import Model


class LabelledImages(NamedTuple):
    """The images of a set that have these `indices`, with a label and a group for each."""

    images: ImageSet
    indices: Integers
    labels: Array
    groups: Integers

    def take(self, some: Array) -> LabelledImages:
        return LabelledImages(self.images, *(each[some] for each in self[1:]))


def read_folder(
    folder: PathLike,
    classes: Array,
    *,
    labels: Rule | None = None,
    masks: PathLike | None = None,
    training: bool = False,
    on_error: OnError = None,
) -> LabelledImages:
    """By default an image's label is the name of a folder above it: a class's, if there is one.

    Folders below that are groups, as are the named crops of one image. Of ``train``, ``val`` and
    ``test`` folders, `training` takes the first, and otherwise the others are taken.
    """
    root = Path(folder)
    names = image_names(root, masks)
    layout = Folders.of(names, without_clutter(root, names)[0])
    indices = [
        p for p in layout.levels if not layout.sides or (layout.sides[p] == "train") == training
    ]
    top = unicodedata.normalize("NFC", root.resolve().name)
    known = {str(name) for name in classes.tolist()}
    given = assign(labels, Finder(names, root), "label") if labels else None
    found: dict[str, tuple[str, str, str]] = {}
    for index in indices:
        levels = layout.levels[index]
        own = next((one for one in (*levels[::-1], top) if one in known), (*levels, top)[0])
        if (label := given.values.get(index) if given else own) is None:
            (on_error or raise_error)(
                ImageError(f"it has no label: {given and given.lack}", names[index])
            )
        else:
            is_nested = label in (top, *levels)[:-1]
            group = "/".join(levels) if is_nested and levels[-1] != label else names[index]
            found[str(root / names[index])] = names[index], label, group
    if not known & {label for _, label, _ in found.values()}:
        raise TexloomError(
            f"no image in {root} is labelled as one of the model's classes "
            f"({listing(sorted(known))}); put each in its class's folder, or give --labels"
        )
    inputs = Inputs.find(list(found), masks, on_error) if masks else Inputs(list(found), [])
    shown, truth, groups = zip(*(found[file] for file in inputs.files), strict=True)
    images = ImageSet(inputs.images(), names=shown, on_error=on_error, memory=0)
    sources = np.unique(groups, return_inverse=True)[1]
    # Nothing is learned here, so a class may be left with one group.
    held, parted = crops_of_one_image(shown, truth, sources)
    if held or parted:
        sources = join(len(shown), alike(groups) + held + parted)
    return LabelledImages(images, np.arange(len(images)), np.array(truth), sources)


def read_training(folder: PathLike, classes: Array, truth: Rule | None) -> LabelledImages:
    """For a report to show. A pattern labels these images too, and faulty ones are passed over."""
    pattern = None if table_of(truth) else truth
    return read_folder(folder, classes, labels=pattern, training=True, on_error=lambda _: None)


def score(
    model: Model, given: LabelledImages, *, cache: bool = False, progress: Progress = silent
) -> tuple[Evaluation, LabelledImages]:
    """The scores on a whole set, and the images that they count: those of the model's classes."""
    parts = [
        part for _, part in model.predict_batches(given.images, cache=cache, progress=progress)
    ]
    given.images.require_some()
    found, given = Predictions.joined(parts), given.take(given.images.kept)
    code_of = {str(name): code for code, name in enumerate(model.classes.tolist())}
    truth = np.array([code_of.get(str(label), -1) for label in given.labels.tolist()])
    if not (known := truth >= 0).any():
        raise TexloomError("none of the images of the model's classes can be used")
    own, counted = found[known], given.take(known)
    outcomes = Outcomes(truth[known], own.codes, own.confidence, own.novel, own.probabilities)
    notes = [*own.notes, *_on_new_classes(given.labels[~known], found[~known])]
    evaluation = Evaluation.of(
        model.classes,
        truth[known],
        own.codes,
        counted.groups,
        folds=0,
        notes=notes,
        outcomes=outcomes,
    )
    return evaluation, counted


def scored_on(
    model: Model, tested: LabelledImages, cache: bool, progress: Progress
) -> tuple[Evaluation, LabelledImages]:
    """`score` on the ``val`` and ``test`` folders, with what the model's own folds found."""
    evaluation, counted = score(model, tested, cache=cache, progress=progress)
    own = model.evaluation
    note = "The model learned from the train folder alone, and was scored on the others."
    if own.folds:
        note += f" Cross-validation within the train folder gave {own.accuracy:.1%}."
    return replace(
        evaluation, alterations=own.alterations, notes=[note, *evaluation.notes]
    ), counted


def on_seen(tested: LabelledImages, training: LabelledImages, threads: int) -> Sequence[str]:
    """A note, if some tested images look like copies of training ones."""
    sketched = np.vstack([_sketched(each, threads) for each in (tested, training)])
    count = len(tested.indices)
    seen = sorted(
        number
        for same in near_duplicates(sketched, [*tested.labels.tolist(), *training.labels.tolist()])
        for number in same
        if number < count <= max(same)
    )
    if not seen:
        return ()
    sentence = (
        f"These scores are too high for new images, since {len(seen):,} of the {count:,} look "
        "like copies of training images"
    )
    return [naming(sentence, [tested.images.name(tested.indices[number]) for number in seen], 4)]


def _sketched(given: LabelledImages, threads: int) -> Array:
    """A row for each image; zero if it cannot be read."""
    rows = np.zeros((len(given.images), SKETCH_SIZE), np.float32)
    for own, found in given.images.map(lambda one: (one.indices, sketches(one.preview)), threads):
        rows[list(own)] = found
    return rows[given.indices]


def _on_new_classes(labels: Array, found: Predictions) -> Sequence[str]:
    if not len(found):
        return ()
    return [
        f"Not in these scores: {len(found):,} images of classes that the model does not know "
        f"({listing(np.unique(labels).tolist())}). It flagged {found.novel.mean():.0%} of them as "
        "novel, and gave each a wrong label."
    ]
