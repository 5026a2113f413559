"""Histograms of oriented gradients."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Literal

import numpy as np

from texloom import _core
from texloom._utils.arrays import Array, Floats
from texloom.base.constraints import Field
from texloom.descriptors.base import GrayDescriptor, KernelDescriptor
from texloom.descriptors.capabilities import Panel
from texloom.errors import ImageError
from texloom.images.stack import Image, Stack

MAX_FEATURES = 1 << 24
_STARS_A_SIDE = 12


class HOG(GrayDescriptor, KernelDescriptor):
    """Histograms of oriented gradients, averaged over the image or concatenated.

    A pixel's gradient is (right − left, below − above); a component that would cross the image's
    edge is 0. The pixel votes, with the gradient's length, for one of the equal bins of unsigned
    orientation from 0° to 180°, clockwise from the right as the image is shown. An angle on a
    bound is in the bin above it. Votes are averaged over square cells, laid from the top left;
    pixels beyond the last whole cell do not vote. Every square block of cells, at steps of one
    cell, is normalised by L2-Hys: v / √(‖v‖² + 10⁻¹⁰), clipped at 0.2, and so normalised again.

    A pixel that is masked, or is beside one in its row or column, does not vote, and the mean
    weighs each block by the pixels that do. A flat block is all zeros, and so is a flat image.

    The method is stated by Dalal and Triggs, "Histograms of Oriented Gradients for Human
    Detection" (2005). As in scikit-image, votes are neither shared between neighbouring bins and
    cells nor weighted by a Gaussian window. A length has single precision, and votes add exactly.
    The mean over blocks is texloom's own.

    Parameters
    ----------
    orientations : int, default 9
        The number of bins, up to 64.
    cell : int, default 8
        A cell's side in pixels, up to 256.
    block : int, default 2
        A block's side in cells, up to 8.
    pooling : {"mean", "concatenate"}, default "mean"
        "mean" averages the blocks, so that images of any size compare. "concatenate" joins them
        row by row, up to 2²⁴ features; `fit` then learns their number from the first image, and
        every image must have as many.

    Examples
    --------
    >>> descriptor = texloom.descriptor("hog")
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (36,)
    """

    orientations: Annotated[int, Field(ge=1, le=64)] = 9
    cell: Annotated[int, Field(ge=1, le=256)] = 8
    block: Annotated[int, Field(ge=1, le=8)] = 2
    pooling: Literal["mean", "concatenate"] = "mean"

    @property
    def smallest(self) -> int:
        return self.cell * self.block

    @property
    def needs_fit(self) -> bool:
        return self.pooling == "concatenate"

    def calibrate(self, batches: Iterable[list[Stack]]) -> None:
        self.blocks_: list[int] = []
        if self.needs_fit:
            self.blocks_ = next((self._blocks_in(stacks[0]) for stacks in batches), [])

    def check_images(self, stack: Stack) -> None:
        if self.needs_fit:
            rows, columns = blocks = self._blocks_in(stack)
            if rows * columns * self.block**2 * self.orientations > MAX_FEATURES:
                limit = f"its blocks would make over {MAX_FEATURES:,} features"
                raise ImageError(f'{limit}: use larger cells, or pooling="mean"')
            if self.blocks_ and blocks != self.blocks_:
                raise ImageError(
                    f"it has {columns} × {rows} blocks, and the first training image had "
                    f'{self.blocks_[1]} × {self.blocks_[0]}: resize it, or use pooling="mean"'
                )

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        cells = itertools.product(range(self.block), repeat=2)
        names = [f"cell{y}_{x}_bin{k}" for y, x in cells for k in range(self.orientations)]
        if not self.needs_fit:
            return names
        blocks = itertools.product(*map(range, self.blocks_))
        return [f"block{y}_{x}_{name}" for y, x in blocks for name in names]

    def kernel(self, layers: int) -> _core.Kernel:
        grid = (self.blocks_[0], self.blocks_[1]) if self.needs_fit else None
        return _core.hog(self.orientations, self.cell, self.block, grid)

    def panels(self, image: Image) -> Mapping[str, Panel]:
        kernel = _core.hog(self.orientations, self.cell, self.block, None)
        height, width = image.pixels.shape[:2]
        side = max(self.smallest, min(height, width, max(height, width) // _STARS_A_SIDE))
        rows, columns = height // side, width // side

        def regions(plane: Array) -> Array:
            grid = plane[: rows * side, : columns * side].reshape(rows, side, columns, side)
            return np.ascontiguousarray(grid.swapaxes(1, 2)).reshape(-1, side, side)

        valid = None if image.valid is None else regions(image.valid)
        stacks = [image.stack(), Stack(regions(image.pixels)[..., None], valid)]
        features = kernel.describe(stacks, self.threads)
        bins = features.reshape(len(features), -1, self.orientations).mean(axis=1)
        return {
            f"Edges in squares of {side} pixels": _stars(bins[1:].reshape(rows, columns, -1)),
            "Mean of each orientation bin": bins[0],
        }

    def _blocks_in(self, stack: Stack) -> list[int]:
        return [side // self.cell - self.block + 1 for side in stack.pixels.shape[1:3]]


def _stars(regions: Floats, side: int = 25) -> Floats:
    """Draws a stroke for each bin of each region, along the edge and so across the gradient.

    A region's strongest bin is white, and the cube lets it stand out from the others.
    """
    regions = np.nan_to_num(regions)
    regions = (regions / np.maximum(regions.max(axis=2, keepdims=True), 1e-9)) ** 3
    rows, columns, bins = regions.shape
    angles = (np.arange(bins)[:, None, None] + 0.5) * np.pi / bins
    y, x = np.mgrid[:side, :side] - side // 2
    strokes = np.clip(1 - abs(x * np.cos(angles) + y * np.sin(angles)), 0, 1)
    strokes *= np.hypot(x, y) < side / 2
    picture = np.zeros((rows, side, columns, side))
    for strength, stroke in zip(np.moveaxis(regions, 2, 0), strokes, strict=True):
        np.maximum(picture, strength[:, None, :, None] * stroke[:, None], out=picture)
    return np.dstack([picture.reshape(rows * side, columns * side)] * 3)
