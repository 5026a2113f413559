"""Which labels go with which image."""

import dataclasses
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from texloom._utils.arrays import Integers
from texloom.errors import ImageError, TexloomError
from texloom.features.inputs import Inputs
from texloom.images.annotations import Annotations
from texloom.images.boxes import Box
from texloom.images.find import find_image_names
from texloom.images.image_set import Source
from texloom.images.labels import is_polygons
from texloom.images.names import is_image_name, listing


class Pairs(NamedTuple):
    images: list[Source]
    labels: list[Source]
    notes: list[str]


def paired(images: Any, labels: Any, what: str) -> Pairs:
    """Files are paired by name if `labels` is a folder, and anything else by index."""
    if _is_path(labels) and Path(labels).is_dir():
        if not all(map(_is_path, [images] if _is_path(images) else images)):
            raise TexloomError(f"a folder of {what} goes with files; for arrays, give a list")
        bare: list[ImageError] = []
        inputs = Inputs.find(images, labels, bare.append)
        names = listing([Path(str(error.image)).name for error in bare], 3)
        notes = [f"Passed over, as they have no {what}: {names}."] if bare else []
        others = sorted(set(Path(labels).rglob("[!.]*")).difference(inputs.companions))
        if stray := [path.name for path in others if is_image_name(path.name) or is_polygons(path)]:
            notes.append(f"Not used, as no image has their names: {listing(stray, 3)}.")
        return Pairs(list(inputs.files), list(inputs.companions), notes)
    if _is_path(labels):
        Path(labels).stat()
    alone = _is_path(labels) or (isinstance(labels, np.ndarray) and _is_one(images, labels))
    given = [labels] if alone else list(labels)
    if _is_path(images):
        listed: list[Any] = find_image_names(images)
        if _is_path(labels):
            listed = [
                name for name in listed if len(listed) == 1 or not Path(name).samefile(labels)
            ]
    else:
        listed = [images] if alone and isinstance(images, np.ndarray) else list(images)
    if len(listed) != len(given):
        raise TexloomError(
            f"there are {len(listed):,} images and {what} for {len(given):,}; give a folder of "
            f"{what} under the images' names, or a list with one for each image"
        )
    some = [index for index, own in enumerate(given) if own is not None]
    return Pairs([listed[k] for k in some], [given[k] for k in some], [])


def with_background(annotations: Annotations) -> Annotations:
    """The same, with all that was left blank as a further class."""

    def read(tile: Box) -> Integers:
        marks = annotations.read(tile)
        return np.where(marks > 0, marks + 1, annotations.blank(tile))

    def label(mark: int) -> object:
        if mark > 1:
            return annotations.label(mark - 1)
        example = annotations.label(1)
        if not isinstance(example, str):
            return 0
        return "background" if annotations.whole else "#000000"

    numbers = {**annotations.numbers, "background": 0}
    return dataclasses.replace(annotations, read=read, label=label, whole=False, numbers=numbers)


def _is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _is_one(images: Any, labels: Any) -> bool:
    """Whether an array is the labels of one image: numbers, or the colours of a painting."""
    if labels.ndim != 3:
        return bool(labels.ndim == 2)
    return not isinstance(images, list | tuple) and labels.shape[2] in (1, 3, 4)
