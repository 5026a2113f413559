"""The contract of a filter bank: features at every pixel."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from texloom._utils.arrays import Array, Mask
from texloom._utils.limits import MAX_BANDS_READ
from texloom.base.component import Component, Several
from texloom.base.constraints import Field
from texloom.errors import TexloomError
from texloom.filters.planes import Planes, enlarge
from texloom.images.boxes import Box
from texloom.images.calibration import Calibration, Nodata, ValueRange, check_value_range
from texloom.images.image_set import Images, ImageSet, Source
from texloom.images.stack import Image, Stack


class FeatureMaps(NamedTuple):
    """Some of a bank's features, at the resolution that suits them.

    Examples
    --------
    >>> texloom.FeatureMaps(np.zeros((4, 10, 15), np.float32), step=2).step
    2
    """

    planes: Planes
    """Features × ⌈height / step⌉ × ⌈width / step⌉."""
    step: int = 1
    """A value lies at the centre of a square of this many pixels a side."""


class FilterBank(Component):
    """Gives features at every pixel of an image.

    A subclass declares its parameters as annotated class attributes, and implements `filter`,
    `feature_names` and `halo`. It sees only validated parameters and prepared, 8-bit images.

    Parameters
    ----------
    value_range
        The values that become levels 0 and 255. By default 8-bit pictures are used as they are,
        and `fit` finds the range of other data.
    bands
        The bands to use, counted from 0; by default all.
    nodata
        A value to leave out, as for a descriptor.

    Examples
    --------
    >>> texloom.filter_bank("gaussian", scales=2).transform(np.zeros((20, 30), np.uint8)).shape
    (20, 30, 8)
    """

    value_range: ValueRange | None = None
    bands: Several[Annotated[int, Field(ge=0, lt=MAX_BANDS_READ)]] | None = None
    nodata: Nodata = "auto"

    __texloom_kind__ = "filter_bank"

    # What a subclass implements.

    def filter(self, image: Image) -> list[FeatureMaps]:
        """The features, in the order of their names. They are finite, even under the mask.

        Masked pixels must not affect them: `texloom.filters.fill` replaces them.

        Parameters
        ----------
        image : Image
            Prepared: 8-bit, height × width × layers.

        Returns
        -------
        list of FeatureMaps
            Each holds the planes of one resolution.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement filter(image)")

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        """A distinct name for each feature of an image with these layers."""
        raise NotImplementedError(f"{type(self).__name__} must implement feature_names(layers)")

    @property
    def halo(self) -> int:
        """How far away, in pixels, a pixel's features can depend on the image and its mask."""
        raise NotImplementedError(f"{type(self).__name__} must declare its halo")

    @property
    def alignment(self) -> int:
        """Tiles start at multiples of this, which is the coarsest step that `filter` works at."""
        return 1

    # What users call.

    def fit(self, images: Images, y: object = None) -> Self:
        """Learn the bands and the range of values of a set of images.

        Parameters
        ----------
        images : list of paths or arrays
            The training images.
        y : ignored, optional
            Accepted for scikit-learn's pipelines.

        Returns
        -------
        FilterBank
            This bank, fitted.
        """
        ready = self.validated()
        unfitted = Calibration(ready.bands, value_range=ready.value_range, nodata=ready.nodata)
        self.calibration_ = unfitted.fit(images := ImageSet.of(images), 1)
        if ready.value_range is not None:
            self.calibration_.warn_of_flat(images, 1)
        return self

    def transform(self, image: Source) -> Planes:
        """Give the features at every pixel of one image.

        Parameters
        ----------
        image : path or array
            One that is not 8-bit needs a fitted bank.

        Returns
        -------
        ndarray of shape (height, width, features)
            NaN where a pixel is masked.
        """
        ready = self.validated()
        prepared = ready.prepare(ImageSet([image], memory=0).load(0))
        return np.moveaxis(ready.at_every_pixel(prepared), 0, 2)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """The names of a fitted bank's features, in order."""
        return np.array(self.validated().feature_names(self.layers), dtype=object)

    # What jobs call, on a validated bank.

    @property
    def layers(self) -> list[str]:
        """The names of the layers that `filter` gets."""
        if (names := self.calibration.layer_names()) is None:
            raise TexloomError("the features depend on the images' bands: call fit first")
        return names

    @property
    def calibration(self) -> Calibration:
        """How raw values become levels: what `fit` learned, or what needs no learning."""
        fitted = getattr(self, "calibration_", None)
        return fitted or Calibration(self.bands, value_range=self.value_range, nodata=self.nodata)

    @property
    def margin(self) -> int:
        """The overlap with which aligned tiles join without seams: the halo, rounded up."""
        return -(-self.halo // self.alignment) * self.alignment

    def context(self, tile: Box, shape: tuple[int, int]) -> Box:
        """The part of an image of this shape from which a tile gets the whole image's features."""
        x, y, width, height = tile.grown(self.halo, shape)
        left, top = x - x % self.alignment, y - y % self.alignment
        bottom, right = (end + -end % self.alignment for end in (y + height, x + width))
        return Box.spanning(top, bottom, left, right).grown(0, shape)

    def prepare(self, pixels: Array, valid: Mask | None = None) -> Image:
        """Raw pixels, perhaps masked or NaN, as `filter` takes them."""
        stack = Stack.of(pixels)
        stack.valid = None if valid is None else valid[None]
        return next(iter(self.calibration.prepare(stack)))

    def at_every_pixel(self, image: Image) -> Planes:
        """Features × height × width, NaN where a pixel is masked."""
        shape = image.pixels.shape[:2]
        planes = np.concatenate([enlarge(*maps, shape) for maps in self.filter(image)])
        if image.valid is not None:
            planes[:, ~image.valid] = np.nan
        return planes

    def check(self) -> None:
        check_value_range(self.value_range)

    def get_state(self) -> dict[str, Any]:
        state = super().get_state()
        if "calibration_" in state:
            state["calibration_"] = state["calibration_"].pack()
        return state

    def set_state(self, state: Mapping[str, Any]) -> Self:
        super().set_state(state)
        if "calibration_" in state:
            self.calibration_ = Calibration.unpack(state["calibration_"])
        return self


Bank = str | Mapping[str, Any] | FilterBank | None
"""A filter bank, its name, or ``{name: {parameter: value}}``."""
