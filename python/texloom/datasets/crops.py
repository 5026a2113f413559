"""Crops, tiles and patches that were cut beforehand, as their names show."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from texloom._utils.arrays import Integers, Mask
from texloom.datasets.groups import alike, join, lone_classes
from texloom.images.names import stem_of

# photo3_crop1, photo3-tile-2-4, photo3_patch_x0_y128, photo3_crop_b; but not textile_1.
_SUFFIX = re.compile(
    r"(?:[ _.-]|(?<=\d))(?:crop(?:ped)?|tile|patch)"
    r"(?:[ _.-]?(?:[xyrcwh]|row|col)?\d++|[ _.-][a-z](?![a-z\d])| ?\(\d+\)){0,6}$",
    re.IGNORECASE,
)


def crops_of_one_image(
    names: Sequence[str], labels: Sequence[object], groups: Integers, tested: Mask | None = None
) -> tuple[list[list[int]], list[list[int]]]:
    """The sets of indices that were cut from one image, which is among them if it is there.

    First come those that can be held out together, and then those that cannot, because a class
    would be left with one group, or with none outside those that a given split has `tested`.
    """
    paths = [name.replace("\\", "/").rpartition("/") for name in names]
    stems = [stem_of(file) for *_, file in paths]
    sources = [_SUFFIX.sub("", stem).rstrip(" _.-") or stem for stem in stems]
    cut = {source for source, stem in zip(sources, stems, strict=True) if source != stem}
    # One photograph's crops may be of several classes. But if a name comes again in another
    # folder, each folder numbers its own photographs.
    folders: dict[str, set[str]] = defaultdict(set)
    for (folder, *_), stem, source in zip(paths, stems, sources, strict=True):
        if source in cut:
            folders[stem].add(folder)
    by_folder = any(len(found) > 1 for found in folders.values())
    keys: list[Hashable | None] = [
        (folder if by_folder else "", source) if source in cut else None
        for (folder, *_), source in zip(paths, sources, strict=True)
    ]
    sets = [same for same in alike(keys) if len({groups[index] for index in same}) > 1]
    if not sets:
        return [], []
    joined = join(len(names), alike(groups.tolist()) + sets)

    def unlearned(numbers: Integers) -> set[object]:
        if tested is None:
            return set(lone_classes(labels, numbers))
        free = np.flatnonzero(~np.isin(numbers, numbers[tested]))
        return set(labels) - {labels[index] for index in free.tolist()}

    lone = unlearned(joined) - unlearned(groups)
    held: list[list[int]] = []
    parted: list[list[int]] = []
    for same in sets:
        (parted if any(labels[index] in lone for index in same) else held).append(same)
    return held, parted
