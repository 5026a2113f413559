"""Local binary patterns."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray

from texloom import _core
from texloom._utils.arrays import Floats
from texloom.base.constraints import BeforeValidator, Field
from texloom.descriptors.base import GrayDescriptor
from texloom.descriptors.capabilities import Panel
from texloom.descriptors.sliding import SlidingDescriptor
from texloom.errors import ParameterError
from texloom.features import Extractor
from texloom.images.image_set import Source
from texloom.images.stack import Image, Stack

MAX_PLAIN_POINTS = 16

Points = Annotated[int, Field(ge=2, le=32)]
Radius = Annotated[float, Field(gt=0, le=128)]


def _not_skimages(mapping: object) -> object:
    ours = {"uniform": "riu2", "nri_uniform": "u2", "default": "plain"}
    if isinstance(mapping, str) and mapping in ours:
        raise ValueError(f"that is scikit-image's name for what is {ours[mapping]!r} here")
    return mapping


class LBP(GrayDescriptor, SlidingDescriptor):
    """The histogram of local binary patterns, on one circle or several.

    Point p of P lies at the angle 2πp / P, anticlockwise from the right, on a circle of radius R
    round a pixel. Its position is rounded to five decimals and its value is interpolated
    bilinearly. Bit p of the pixel's code is 1 if that value is at least the pixel's own. The
    comparison is exact, in integers, so a tie is always 1. A code is uniform if, round the circle,
    it changes between 0 and 1 at most twice. The features are the share of pixels in each bin.

    Pixels within ⌈R⌉ of the image's edge have no code. Nor has a pixel that is masked, or whose
    circle draws on a masked pixel, or that has one ⌈R⌉ away along its row or column. Each circle
    has its own border. In a flat image every code is all ones.

    The definition is stated by Ojala, Pietikäinen and Mäenpää, "Multiresolution Gray-Scale and
    Rotation Invariant Texture Classification with Local Binary Patterns" (2002).

    Parameters
    ----------
    points : int or list of int, default 8
        P, from 2 to 32, or a list with one for each radius.
    radius : float or list of float, default 1
        R, up to 128 pixels, or a list of up to 32. The circles' histograms are joined.
    mapping : {"riu2", "u2", "plain"}, default "riu2"
        "riu2" is rotation-invariant: uniform codes by their number of ones, and one bin for the
        rest, P + 2 in all. "u2" has a bin for each uniform code and one for the rest, P(P − 1) + 3
        in all. "plain" has a bin for each of the 2ᴾ codes, and takes up to 16 points.

    Examples
    --------
    >>> descriptor = texloom.descriptor("lbp", points=[8, 16], radius=[1, 2])
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (28,)
    """

    points: Points | Annotated[Sequence[Points], Field(min_length=1, max_length=32)] = 8
    radius: Radius | Annotated[Sequence[Radius], Field(min_length=1, max_length=32)] = 1.0
    mapping: Annotated[Literal["riu2", "u2", "plain"], BeforeValidator(_not_skimages)] = "riu2"

    @property
    def circles(self) -> list[tuple[int, float]]:
        """Each circle's points and radius."""
        points = [self.points] if isinstance(self.points, int) else self.points
        radii = [self.radius] if isinstance(self.radius, int | float) else self.radius
        if len(points) == 1 or len(radii) == 1:
            return [(count, radius) for count in points for radius in radii]
        if len(points) != len(radii):
            message = "give one number of points, or one for each radius"
            raise ParameterError(
                f"{len(points)} points for {len(radii)} radii: {message}", "points"
            )
        return list(zip(points, radii, strict=True))

    @property
    def smallest(self) -> int:
        return 2 * math.ceil(max(radius for _, radius in self.circles)) + 1

    def check(self) -> None:
        super().check()
        circles = self.circles
        if len(set(circles)) < len(circles):
            raise ParameterError("the same points and radius are given twice", "radius")
        if self.mapping == "plain" and max(circles)[0] > MAX_PLAIN_POINTS:
            message = f"the plain mapping takes up to {MAX_PLAIN_POINTS} points: use u2 or riu2"
            raise ParameterError(message, "points")

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return [
            f"p{points}_r{str(radius).removesuffix('.0')}_{name}"
            for points, radius in self.circles
            for name in self._bins(points)
        ]

    def kernel(self, layers: int) -> _core.Kernel:
        return _core.lbp(self.circles, self.mapping)

    def measure_in_part(self, stacks: Sequence[Stack]) -> Floats:
        kernels = (_core.lbp([circle], self.mapping) for circle in self.circles)
        return np.hstack([kernel.describe(stacks, self.threads) for kernel in kernels])

    def labels(self, image: Source) -> NDArray[np.int32]:
        """Each pixel's bin, or −1 if it has no code: a plane for each histogram of `describe`."""
        extractor = Extractor.of(self)
        return np.stack(extractor.descriptor._labels(extractor.prepare_image(image)))

    def panels(self, image: Image) -> Mapping[str, Panel]:
        panels: dict[str, Panel] = {}
        for (points, radius), labels in zip(self.circles, self._labels(image), strict=True):
            circle, kept = f"P = {points}, R = {radius:g}", labels >= 0
            counts = np.bincount(labels[kept], minlength=len(self._bins(points)))
            panels[f"Each pixel's bin, {circle}"] = np.where(kept, labels, np.nan)
            panels[f"Share of each bin, {circle}"] = counts / max(1, counts.sum())
        return panels

    def _labels(self, image: Image) -> list[NDArray[np.int32]]:
        return [
            _core.lbp_labels(layer.stack(), circle, self.mapping, self.threads)
            for layer in image.stack().split_layers()
            for circle in self.circles
        ]

    def _bins(self, points: int) -> list[str]:
        if self.mapping == "plain":
            return [f"code{code}" for code in range(2**points)]
        if self.mapping == "riu2":
            return [*(f"ones{ones}" for ones in range(points + 1)), "nonuniform"]
        runs = (
            f"ones{ones}_from{-turn % points}"
            for ones in range(1, points)
            for turn in range(points)
        )
        return ["ones0", *runs, f"ones{points}", "nonuniform"]
