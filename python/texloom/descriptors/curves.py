"""The curves that a grey descriptor summarises, for users to see whole."""

from collections.abc import Sequence

import numpy as np

from texloom import _core
from texloom.arrays import Floats
from texloom.descriptors.base import GrayDescriptor
from texloom.errors import ImageError
from texloom.images.stack import Image


def named_curves(
    ready: GrayDescriptor, kernel: _core.Kernel, names: Sequence[str], image: Image
) -> dict[str, Floats]:
    """Cut the kernel's row into a curve for each name, and for each layer of a prepared image."""
    rows = kernel.describe([image.stack().split_layers()], ready.threads)
    if np.isnan(rows).any():
        raise ImageError("nothing to measure: too few of the image's pixels are left by its mask")
    if ready.channels == "each":
        layers = ready.calibration_.layer_names() or map(str, range(len(rows)))
        names = [f"{layer}_{name}" for layer in layers for name in names]
    return dict(zip(names, rows.reshape(len(names), -1), strict=True))
