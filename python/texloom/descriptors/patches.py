"""Raw patches of pixels."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np

from texloom._utils.arrays import Floats, Levels
from texloom.base.constraints import Field
from texloom.descriptors.base import GrayDescriptor
from texloom.descriptors.capabilities import Panel
from texloom.errors import ParameterError
from texloom.images.stack import Image, Stack

MAX_SIDE = 512


class Patches(GrayDescriptor):
    """The raw pixels of square patches, as input for a reducer.

    The image is divided into `grid` × `grid` equal parts, and a patch is cut from the middle of
    each, rounding up and to the left. The features are the patches' levels, 0 to 255: patch after
    patch, and row after row. Nothing is resampled or normalised, so a flat image gives its level
    throughout. A missing pixel would have no value, so images with masked pixels are refused.

    Nsimba and Levada compare reducers on 32 × 32 patches. Their tables speak of one patch an
    image and their text of several, joined, so the placing is inferred: the default is the first
    reading, and ``grid=4`` on their 128 × 128 images is the second.

    Parameters
    ----------
    size : int, default 32
        A patch's side in pixels.
    grid : int, default 1
        The number of patches along each side. `size` × `grid` may be up to 512.

    Examples
    --------
    >>> descriptor = texloom.descriptor("patches", size=8, grid=2)
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (256,)
    """

    size: Annotated[int, Field(ge=1, le=MAX_SIDE)] = 32
    grid: Annotated[int, Field(ge=1, le=MAX_SIDE)] = 1

    @property
    def smallest(self) -> int:
        return self.size * self.grid

    def check(self) -> None:
        super().check()
        if self.smallest > MAX_SIDE:
            message = f"size × grid is {self.smallest}, and the limit is {MAX_SIDE}"
            raise ParameterError(message, "grid")

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        pixels = list(itertools.product(range(self.size), repeat=2))
        return [f"patch{patch}_y{y}_x{x}" for patch in range(self.grid**2) for y, x in pixels]

    def measure(self, image: Image) -> Floats:
        return self.measure_all([image.stack()])[0]

    def measure_all(self, stacks: Sequence[Stack]) -> Floats:
        rows = [self._cut(stack).reshape(len(stack), -1) for stack in stacks]
        return np.concatenate(rows, dtype=np.float64)

    def panels(self, image: Image) -> Mapping[str, Panel]:
        mosaic = self._cut(image.stack())[0].swapaxes(1, 2).reshape(self.smallest, self.smallest)
        return {"The patches": np.dstack([mosaic] * 3)}

    def _cut(self, stack: Stack) -> Levels:
        """The first layer, as images × grid × grid × size × size."""
        if self.grid == 1:  # A slice costs a tenth of what the general way does.
            top, left = ((side - self.size) // 2 for side in stack.pixels.shape[1:3])
            return stack.pixels[:, None, None, top : top + self.size, left : left + self.size, 0]
        tops, lefts = (
            ((2 * np.arange(self.grid) + 1) * side - self.smallest) // (2 * self.grid)
            for side in stack.pixels.shape[1:3]
        )
        shape = (self.size, self.size)
        windows = np.lib.stride_tricks.sliding_window_view(stack.pixels[..., 0], shape, (1, 2))
        return windows[:, tops[:, None], lefts]
