"""What a classifier that was trained with masks asks of the images that it labels."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from texloom._utils.files import PathLike
from texloom.errors import TexloomError
from texloom.images.volume import Volume

_TRAINED = "the model was trained with masks, and would take the background for texture"


def checked_masks(masks: PathLike | None, *, needed: bool) -> Path | None:
    """The masks to read. ``none`` says that the images need none, unless a file has that name."""
    if masks is None:
        if needed:
            raise TexloomError(
                f"{_TRAINED}: give --masks, or --masks none if these images have no background"
            )
        return None
    path = Path(masks)
    return None if path == Path("none") and not path.exists() else path


def warn_of_unmasked(images: Iterable[object]) -> None:
    """Warn once, unless each image is of a type that carries a mask."""
    if not all(isinstance(image, np.ma.MaskedArray | Volume) for image in images):
        warnings.warn(f"{_TRAINED}: give each image as a masked array", stacklevel=3)
