"""Folders of good and defective images, as MVTec's data set lays them out.

::

    train/good/000.png
    test/good/000.png
    test/scratch/000.png
    ground_truth/scratch/000_mask.png
"""

import os
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from texloom._utils.files import PathLike
from texloom.datasets.clutter import without_clutter
from texloom.errors import DataWarning, ImageError, TexloomError
from texloom.features.inputs import Inputs, OnError, listed_places, raise_error
from texloom.images.image_set import ImageSet
from texloom.images.names import Finder, find_masks, image_names

GOOD = "good"


class Case(NamedTuple):
    """A test image."""

    path: Path
    kind: str
    """`GOOD`, or the name of its folder of defects."""
    truth: Path | None
    mask: Path | None = None
    """Of the part to inspect."""


def good_images(places: Any, masks: PathLike | None, on_error: OnError) -> ImageSet:
    """The images to train on. Masks and texloom's own outputs among them are left out."""
    listed = listed_places(places)
    if not all(isinstance(place, str | os.PathLike) for place in listed):
        raise TexloomError("masks are for image files; give arrays as numpy masked arrays")
    inputs = Inputs.find([_good_part(Path(place)) for place in listed], masks, on_error)
    kept, notes = without_clutter(Path(), inputs.files)
    for note in notes:
        warnings.warn(note, DataWarning, stacklevel=3)
    companions = [inputs.companions[index] for index in kept] if inputs.companions else []
    return Inputs([inputs.files[index] for index in kept], companions).images(on_error)


def cases_in(folder: PathLike, truth: PathLike | None, on_error: OnError) -> list[Case]:
    """The images under `folder`, or under its ``test``, with their masks if there are any."""
    root = Path(folder)
    test = root / "test" if (root / "test").is_dir() else root
    if truth is None:
        beside = (above / "ground_truth" for above in (test, test.absolute().parent))
        truth = next(filter(Path.is_dir, beside), None)
    elif not Path(truth).is_dir():
        raise TexloomError(f"{truth}: not a folder of masks")
    names = image_names(test, truth)
    if not (test / GOOD).is_dir() or any("/" not in name for name in names):
        raise TexloomError(
            f"{test} should hold a folder named {GOOD}, and one for each kind of defect"
        )
    kinds = [name.partition("/")[0] for name in names]
    defective = [index for index, kind in enumerate(kinds) if kind != GOOD]
    masks: dict[int, Path] = {}
    if truth is not None and defective:
        missing: list[ImageError] = []
        masks = find_masks(Path(truth), Finder(names), defective, missing.append)
        if not masks:
            raise TexloomError(f"no mask in {truth} has the name of {names[defective[0]]}")
        for error in missing:
            (on_error or raise_error)(error)
    return [
        Case(test / name, kind, masks.get(index))
        for index, (name, kind) in enumerate(zip(names, kinds, strict=True))
        if kind == GOOD or not masks or index in masks
    ]


def with_masks(cases: list[Case], masks: PathLike, on_error: OnError) -> list[Case]:
    """The cases that have a mask of the part to inspect, each with it."""
    inputs = Inputs.find([case.path for case in cases], masks, on_error)
    mask_of = dict(zip(map(Path, inputs.files), inputs.companions, strict=True))
    return [case._replace(mask=mask_of[case.path]) for case in cases if case.path in mask_of]


def _good_part(place: Path) -> Path:
    """A folder that has good images apart may hold defective ones too."""
    return next(filter(Path.is_dir, [place / "train" / GOOD, place / GOOD]), place)
