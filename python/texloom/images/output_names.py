"""The names that many images' results take in a folder of outputs."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from texloom._utils.files import PathLike
from texloom._utils.kinds import is_own_image
from texloom.errors import TexloomError
from texloom.images.find import find_image_names


def output_names(places: Sequence[PathLike], folder: Path) -> dict[str, Path]:
    """For each image in some folders, patterns and files, its path in `folder`, without a suffix.

    Images keep their subfolders, below what all the places have in common. Two that differ only in
    their suffixes keep those. texloom's own outputs, such as strokes and maps, count as images
    only if they are named or there is nothing else, and never if they lie in `folder`.
    """
    real, named = folder.resolve(), set(map(Path, places))
    found = find_image_names(*places)
    own = set(filter(is_own_image, found))
    asked_for = own if own.issuperset(found) else {image for image in own if Path(image) in named}
    meant = {image for image in asked_for if not Path(image).resolve().is_relative_to(real)}
    images = [image for image in found if image not in own or image in meant]
    if not images:
        raise TexloomError(f"{folder} holds only texloom's own outputs; name the images")
    paths = [Path(os.path.abspath(image)) for image in images]  # noqa: PTH100 (links keep their names)
    given = [os.path.abspath(place) for place in places if Path(place).is_dir()]  # noqa: PTH100
    root = os.path.commonpath([*given, *(path.parent for path in paths)])
    names = [path.relative_to(root) for path in paths]
    stems = Counter(str(name.with_suffix("")).casefold() for name in names)
    return {
        image: name.with_suffix("") if stems[str(name.with_suffix("")).casefold()] == 1 else name
        for image, name in zip(images, names, strict=True)
    }
