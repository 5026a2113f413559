"""The features of the Image Biomarker Standardisation Initiative (IBSI)."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np

from texloom import _core
from texloom._utils.arrays import Floats, Mask
from texloom.base.component import Several
from texloom.base.constraints import BeforeValidator, Field
from texloom.descriptors.base import Descriptor
from texloom.errors import ImageError, ParameterError, TexloomError
from texloom.features.extractor import not_fitted
from texloom.images.raw_values import RawValues
from texloom.images.stack import Image, Stack
from texloom.images.volume import Interpolation, bounding_box

Family = Literal["stat", "ih", "cm", "rlm", "szm", "dzm", "ngt", "ngl"]
Aggregation = Literal[
    "all", "2D", "2_5D", "3D", "2D_avg", "2D_comb", "2_5D_avg", "2_5D_comb", "3D_avg", "3D_comb"
]

_BINS = 32
_EVERY_AGGREGATION = [f"{scope}_{way}" for scope in ("2D", "2_5D", "3D") for way in ("avg", "comb")]
_OTHER_NAMES = {
    "firstorder": "stat",
    "glcm": "cm",
    "glrlm": "rlm",
    "glszm": "szm",
    "gldzm": "dzm",
    "ngtdm": "ngt",
    "gldm": "ngl",
    "ngldm": "ngl",
}
_WORTH_CROPPING = 1 << 14


def _family(written: object) -> object:
    return _OTHER_NAMES.get(written.lower(), written) if isinstance(written, str) else written


def _aggregation(written: object) -> object:
    return written.replace(".", "_").replace("d", "D") if isinstance(written, str) else written


def _listed(written: object) -> object:
    return [written] if np.isscalar(written) else written


def _limit(written: object) -> object:
    return None if str(written).lstrip("+-") == "inf" else written


_Limit = Annotated[float | None, BeforeValidator(_limit)]
_Positive = Annotated[float, Field(gt=0)]
_Spacings = Annotated[
    Sequence[_Positive], BeforeValidator(_listed), Field(min_length=1, max_length=3)
]


class Radiomics(Descriptor):
    """IBSI's intensity and texture features, of images and volumes, in the data's own units.

    Columns are named by IBSI's tags, such as ``cm_contrast_3D_avg``. A region is resampled, then
    re-segmented, then put in bins.

    Parameters
    ----------
    families
        "stat" (intensity statistics), "ih" (intensity histogram), "cm" (co-occurrence), "rlm"
        (run length), "szm" (size zone), "dzm" (distance zone), "ngt" (neighbouring grey tone) and
        "ngl" (neighbouring dependence). Names such as "glcm" and "glszm" work too.
    bins
        A fixed number of bins between each region's least and greatest value. By default 32.
    bin_width
        A fixed width of the bins instead, in the data's units.
    bin_start
        Where the first bin of a fixed width starts: by default at the lower end of `resegment`,
        or else at the region's least value. "aligned" puts the edges at multiples of the width, as
        pyradiomics does.
    aggregation
        "2D" averages over the slices, "2_5D" merges the slices' matrices, and "3D" takes
        neighbours in every direction. With "_avg" only the mean over the directions is given, and
        with "_comb" only the features of their merged matrix. "all" is every one. By default
        "2D_avg" for images and "3D_avg" for volumes.
    resegment
        The least and greatest value to keep in the region. Either may be `None` or infinite.
    outliers
        Then leave out values that are over this many standard deviations from the region's mean.
    spacing
        Resample to this spacing: one for every axis; two for the rows and columns, within each
        slice; or three for the slices, rows and columns.
    interpolation
        "linear" or "cubic" (a spline), of the values. The mask's is always linear.
    channels
        "each" measures every channel apart, and "gray" their luma or mean. By default colour
        becomes its luma, and other channels are measured apart.
    value_range, color_space
        Refused, since the values are measured as they are.

    Examples
    --------
    >>> import numpy as np
    >>> import texloom
    >>> scan = np.arange(60).reshape(3, 4, 5)
    >>> lesion = texloom.Volume(scan, spacing=(2, 1, 1), mask=scan > 9)
    >>> radiomics = texloom.descriptor("radiomics", bins=8).fit([lesion])
    >>> row = dict(zip(radiomics.get_feature_names_out(), radiomics.describe(lesion).tolist()))
    >>> row["stat_mean"], row["ngl_dc_perc_3D"]
    (34.5, 1.0)
    """

    families: Several[Annotated[Family, BeforeValidator(_family)]] = (
        *("stat", "ih", "cm", "rlm"),
        *("szm", "dzm", "ngt", "ngl"),
    )
    bins: Annotated[int, Field(ge=2, le=_core.MAX_GREY_LEVELS)] | None = None
    bin_width: _Positive | None = None
    bin_start: float | Literal["aligned"] | None = None
    aggregation: Several[Annotated[Aggregation, BeforeValidator(_aggregation)]] | None = None
    resegment: tuple[_Limit, _Limit] | None = None
    outliers: _Positive | None = None
    spacing: _Spacings | None = None
    interpolation: Interpolation = "linear"
    channels: Literal["gray", "each"] | None = None

    supports_masks = True
    smallest = 2

    def check(self) -> None:
        super().check()
        low, high = self._range()
        for name, is_wrong, message in (
            ("bins", self.bins and self.bin_width, "give bins or bin_width, not both"),
            ("bin_start", self.bin_start is not None and not self.bin_width, "it needs bin_width"),
            ("resegment", low > high, "it should be [low, high], low first"),
            ("value_range", self.value_range, "radiomics keeps the data's values; use resegment"),
            ("color_space", self.color_space != "rgb", "radiomics keeps the data's values"),
        ):
            if is_wrong:
                raise ParameterError(f"{name}={getattr(self, name)!r}: {message}", name)

    def input_calibration(self) -> RawValues:
        return RawValues(
            self.bands,
            gray=self.channels == "gray",
            each=self.channels == "each",
            nodata=self.nodata,
            spacing=self.spacing,
            interpolation=self.interpolation,
        )

    def set_state(self, state: Mapping[str, Any]) -> Self:
        if "calibration_" in state:
            self.calibration_ = self.validated().input_calibration().restored(state["calibration_"])
        return self

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        dimensions = getattr(self.calibration_, "dimensions", None)
        if not (dimensions or self.aggregation or set(self.families) <= {"stat", "ih"}):
            raise not_fitted("the features' names say whether the images are 2-D or 3-D")
        tags = self._kernel(dimensions or 2).names()
        if len(layers) == 1 and self.channels != "each":
            return tags
        return [f"{layer}_{tag}" for layer in layers for tag in tags]

    def measure(self, image: Image) -> Floats:
        return self.measure_all([image.stack()])[0]

    def measure_all(self, stacks: Sequence[Stack]) -> Floats:
        regions = [region for stack in stacks for region in _regions(stack)]
        dimensions = {stack.pixels.ndim - 2 for stack in stacks}
        if len(dimensions) > 1 and not self.aggregation:
            raise TexloomError("some of the images are 2-D and some 3-D: choose an aggregation")
        try:
            kernel = self._kernel(dimensions.pop())
        except ValueError as error:
            raise TexloomError(str(error)) from None
        try:
            rows = kernel.describe(regions, self.threads)
        except ValueError as error:
            raise ImageError(str(error)) from None
        return rows.reshape(-1, stacks[0].layers * rows.shape[1])

    def _range(self) -> tuple[float, float]:
        low, high = self.resegment or (None, None)
        return -np.inf if low is None else low, np.inf if high is None else high

    def _kernel(self, dimensions: int) -> _core.Radiomics:
        wanted: Sequence[str] = self.aggregation or [f"{dimensions}D_avg"]
        aggregations = [
            name
            for name in _EVERY_AGGREGATION
            if {"all", name, name.rpartition("_")[0]} & {*wanted}
        ]
        start = self.resegment[0] if self.bin_start is None and self.resegment else self.bin_start
        width = None
        if self.bin_width:
            width = self.bin_width, None if start == "aligned" else start, start == "aligned"
        return _core.Radiomics(
            self.families, aggregations, self.bins or _BINS, width, self._range(), self.outliers
        )


def _regions(stack: Stack) -> list[tuple[Floats, Mask | None]]:
    """Each layer of each image, as slices × rows × columns."""
    pixels, valid = stack.pixels, stack.valid
    if pixels.ndim == 4:
        pixels, valid = pixels[:, None], None if valid is None else valid[:, None]
    regions = []
    for position in range(len(pixels)):
        values, mask = pixels[position], None if valid is None else valid[position]
        if mask is not None and mask.size > _WORTH_CROPPING and (box := bounding_box(mask)):
            values, mask = values[box], None if mask[box].all() else mask[box]
        if values.size > _core.MAX_REGION_VOXELS * values.shape[3]:
            limit = f"{_core.MAX_REGION_VOXELS:,}"
            raise ImageError(f"a region's box may hold at most {limit} voxels; give a mask")
        mask = None if mask is None else np.ascontiguousarray(mask)
        for layer in range(values.shape[3]):
            regions.append((np.ascontiguousarray(values[..., layer], np.float64), mask))
    return regions
