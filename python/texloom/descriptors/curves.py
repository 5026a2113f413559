"""The curves that a grey descriptor summarises, for users to see whole."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from texloom import _core
from texloom._utils.arrays import Floats
from texloom.descriptors.base import GrayDescriptor
from texloom.errors import ImageError
from texloom.features import Extractor
from texloom.images.image_set import Source
from texloom.images.stack import Image

D = TypeVar("D", bound=GrayDescriptor)


def named_curves(
    kernel: _core.Kernel, names: Sequence[str], layer: Image, threads: int
) -> dict[str, Floats]:
    """Cut the kernel's row, for a prepared image of one layer, into a curve for each name."""
    row = kernel.describe([layer.stack()], threads)
    if np.isnan(row).any():
        raise ImageError("nothing to measure: too few of the image's pixels are left by its mask")
    return dict(zip(names, row.reshape(len(names), -1), strict=True))


def of_each_layer(
    descriptor: D, curves: Callable[[D, Image], dict[str, Floats]], image: Source
) -> dict[str, Floats]:
    """The curves of an image's layers, whose names they take as the features do."""
    extractor = Extractor.of(descriptor)
    ready = extractor.descriptor
    layers = list(extractor.prepare_image(image).stack().split_layers())
    if not ready.measures_layers_apart:
        return curves(ready, layers[0])
    prefixes = dataclasses.replace(ready.calibration_, band_count=len(layers)).layer_names() or ()
    return {
        f"{prefix}_{name}": curve
        for prefix, layer in zip(prefixes, layers, strict=True)
        for name, curve in curves(ready, layer).items()
    }


def from_one(curves: Mapping[str, Floats], names: Sequence[str]) -> dict[str, Floats]:
    """A panel of some of the curves, as points whose x is 1, 2, ..."""
    return {
        name: np.column_stack([np.arange(len(curves[name])) + 1, curves[name]]) for name in names
    }
