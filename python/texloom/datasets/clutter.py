"""Files among a folder's images that are no specimens: masks, and texloom's own outputs."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from texloom._utils.kinds import is_own_image
from texloom.datasets.notes import naming
from texloom.errors import ImageError
from texloom.images.names import MASK_ENDINGS, stem_of
from texloom.images.read import read_image

_MASK_FOLDER = re.compile(r"(.*[ _.-])?(masks?|labels?|strokes|annotations?|gt|ground[ _-]?truth)")
_MOST_MASK_LEVELS = 16


def without_clutter(root: Path, names: Sequence[str]) -> tuple[list[int], list[str]]:
    """The indices of the files to learn from, and notes on the rest. `names` start at `root`."""
    left = {
        "Masks among the images were not used": _masks(root, names),
        "texloom's own outputs among the images were not used": _outputs(root, names),
    }
    # A folder of nothing else, such as one of texture maps, is meant.
    left = {why: indices for why, indices in left.items() if 0 < len(indices) < len(names)}
    notes = [naming(why, [names[p] for p in sorted(indices)], 20) for why, indices in left.items()]
    return sorted(set(range(len(names))).difference(*left.values())), notes


def _masks(root: Path, names: Sequence[str]) -> set[int]:
    """A mask is named for an image, or lies in a folder of masks that are."""
    stems = [stem_of(name.rpartition("/")[2]).casefold() for name in names]
    in_folder: dict[str, list[int]] = defaultdict(list)
    for index, name in enumerate(names):
        folders = name.casefold().split("/")[:-1]
        in_folder[next((f for f in folders if _MASK_FOLDER.fullmatch(f)), "")].append(index)
    images = {stems[index] for index in in_folder.pop("", ())}

    def has_image(stem: str) -> bool:
        return any(stem.endswith(end) and stem[: -len(end)] in images for end in MASK_ENDINGS)

    def is_flat(index: int) -> bool:
        """A few levels tell a mask from a photograph of a face mask, or of a wine label."""
        try:
            return len(np.unique(read_image(root / names[index]))) <= _MOST_MASK_LEVELS
        except ImageError:
            return False

    found = {
        index
        for index, stem in enumerate(stems)
        if stem.endswith(MASK_ENDINGS) and (has_image(stem) or is_flat(index))
    }
    for indices in in_folder.values():
        if 2 * sum(stems[p] in images for p in indices) > len(indices) and is_flat(indices[0]):
            found.update(indices)
    return found


def _outputs(root: Path, names: Sequence[str]) -> set[int]:
    above = os.path.join(root, "")  # noqa: PTH118 (a Path for each file costs more than the test)
    own = {name for name in names if is_own_image(above + name)}
    previews = {f"{name.rpartition('.')[0]}.preview.png" for name in own}
    return {index for index, name in enumerate(names) if name in own or name in previews}
