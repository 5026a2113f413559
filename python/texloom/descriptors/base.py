"""The descriptor contract: everything that a descriptor need not write for itself."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from texloom import _core, features
from texloom._utils.arrays import Array, Floats
from texloom._utils.limits import MAX_BANDS_READ, MAX_THREADS
from texloom.base.component import Component, Several
from texloom.base.constraints import Field
from texloom.base.scikit import TransformerMixin
from texloom.descriptors.kept import Kept
from texloom.errors import ImageError, ParameterError, TexloomError
from texloom.features import Extractor
from texloom.images.calibration import (
    Calibration,
    ColorSpace,
    Nodata,
    ValueRange,
    check_value_range,
)
from texloom.images.image_set import Images, ImageSet, Source
from texloom.images.stack import Image, Stack
from texloom.images.volume import Volume
from texloom.parallel.ordered import in_order, thread_count


class Descriptor(TransformerMixin, Component):
    """Turns images into rows of features.

    A subclass declares its parameters as annotated class attributes, and implements `measure`
    and `feature_names`. It sees only validated parameters and prepared, 8-bit images.

    Parameters
    ----------
    n_jobs : int, optional
        Threads. `None` or -1 is every core, -2 all but one.
    value_range : (float, float), optional
        The values that become levels 0 and 255: one pair, or a pair for each band in use. By
        default 8-bit pictures are used as they are, and `fit` learns each band's range.
    bands : int or list of int, optional
        The bands to use, counted from 0; by default all.
    color_space : {"rgb", "hsv", "lab", "opponent", "none"}, default "rgb"
        What red, green and blue are converted to. "rgb" converts nothing, and suits any bands.
        "none" says that three bands are not a colour.
    nodata : float or {"auto", "none"}, default "auto"
        A value to leave out, besides any that the file declares. "auto" leaves out -9999, -32768
        and the least float if they lie far below the other values.

    Examples
    --------
    >>> class Brightness(texloom.Descriptor):
    ...     def feature_names(self, layers):
    ...         return [f"{layer}_mean" for layer in layers]
    ...
    ...     def measure(self, image):
    ...         return image.pixels.mean(axis=(0, 1))
    >>> Brightness().describe(np.full((8, 8, 3), 10, np.uint8)).tolist()
    [10.0, 10.0, 10.0]
    """

    n_jobs: Annotated[int, Field(le=MAX_THREADS)] | None = None
    value_range: ValueRange | None = None
    bands: Several[Annotated[int, Field(ge=0, lt=MAX_BANDS_READ)]] | None = None
    color_space: ColorSpace = "rgb"
    nodata: Nodata = "auto"

    __texloom_kind__ = "descriptor"

    if TYPE_CHECKING:
        calibration_: Calibration = dataclasses.field(init=False)

    supports_masks: ClassVar[bool] = False
    """Whether `measure` heeds `Image.valid`. If not, images with masked pixels are refused."""

    # What a subclass implements.

    def measure(self, image: Image) -> ArrayLike:
        """Compute one image's features. A subclass implements this; users call `describe`.

        Parameters
        ----------
        image : Image
            Prepared: its ``pixels`` are 8-bit, height × width × layers.

        Returns
        -------
        array_like
            A value for each of `feature_names`, or NaN if the mask leaves nothing to measure.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement measure(image)")

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        """Name the features. A subclass implements this; users call `get_feature_names_out`.

        Parameters
        ----------
        layers : list of str
            The names of the layers that `measure` gets.

        Returns
        -------
        list of str
            A distinct name for each feature.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement feature_names(layers)")

    def calibrate(self, batches: Iterable[list[Stack]]) -> None:
        """Learn from the training images, into attributes that end in ``_``.

        `batches` can be gone through more than once. If `needs_fit` is false, it may be empty.
        """

    @property
    def needs_fit(self) -> bool:
        """Whether there is something to learn even from 8-bit images."""
        return type(self).calibrate is not Descriptor.calibrate

    @property
    def smallest(self) -> int:
        """The least height and width of an image."""
        return 1

    def measure_all(self, stacks: Sequence[Stack]) -> Floats:
        """A row for each image of a batch. Override it if a batch is cheaper than its images."""
        images = [image for stack in stacks for image in stack]
        with in_order(self.measure, images, min(self.threads, len(images))) as rows:
            flat = [np.asarray(row, np.float64).ravel() for row in rows]
        layers = ["gray"] if stacks[0].layers == 1 else self.calibration_.layer_names()
        width = len(self.feature_names(layers)) if layers else max(map(len, flat))
        for row in flat:
            if len(row) != width and not np.isnan(row).any():
                raise TexloomError(
                    f"{type(self).__name__} has {width} names for {len(row)} features: "
                    "measure must give one value for each of feature_names"
                )
        return np.stack([np.full(width, np.nan) if len(row) != width else row for row in flat])

    def check_images(self, stack: Stack) -> None:
        """Raise `ImageError` for prepared images that cannot be measured, to have them named."""

    def input_calibration(self) -> Calibration:
        """How raw images are to become layers, before `fit` has learned their range."""
        return Calibration(
            self.bands, self.color_space, value_range=self.value_range, nodata=self.nodata
        )

    @property
    def measures_layers_apart(self) -> bool:
        """Whether `measure` gets each layer as an image of its own, and their rows are joined."""
        return False

    # What users call.

    def fit(self, images: Images, y: object = None) -> Self:
        """Calibrate on training images: learn their bands, value range and any thresholds.

        Parameters
        ----------
        images : list of paths or arrays
            The training images, of any sizes.
        y : ignored, optional
            Labels are accepted, for pipelines, and never looked at.

        Returns
        -------
        Descriptor
            This descriptor, fitted.

        Examples
        --------
        >>> deep = np.random.default_rng(0).integers(4096, size=(32, 32), dtype=np.uint16)
        >>> texloom.descriptor("lbp").fit([deep]).describe(deep).shape
        (10,)
        """
        return self.set_state(features.fit(self, images).descriptor.get_state())

    def transform(self, images: Images) -> Floats:
        """Describe several images.

        Parameters
        ----------
        images : list of paths or arrays
            Images of any sizes. Those that are not 8-bit need a fitted descriptor.

        Returns
        -------
        ndarray of shape (images, features)
            A row of float64 for each image.

        Examples
        --------
        >>> images = [texloom.synthetic.texture(name) for name in ("bark", "sand")]
        >>> texloom.descriptor("lbp").transform(images).shape
        (2, 10)
        """
        alone = type(images) is list and len(images) == 1
        if alone and (rows := self._shortcut(images[0])) is not None:  # type: ignore[index]
            return rows
        return Extractor.of(self).table(images).rows

    def fit_transform(self, images: Images, y: object = None) -> Floats:
        """`fit` on the images, then `transform` them.

        Parameters
        ----------
        images : list of paths or arrays
            The training images, of any sizes.
        y : ignored, optional
            Accepted for scikit-learn's pipelines.

        Returns
        -------
        ndarray of shape (images, features)
            A row for each image.
        """
        images = ImageSet.of(images)
        return self.fit(images).transform(images)

    def describe(self, image: Source) -> Floats:
        """Describe one image.

        Parameters
        ----------
        image : path or array
            Height × width, or height × width × bands. Masked and NaN pixels are left out.

        Returns
        -------
        ndarray of shape (features,)
            In the order of `get_feature_names_out`.

        Examples
        --------
        >>> texloom.descriptor("haralick").describe(texloom.synthetic.texture("bark")).shape
        (13,)
        """
        rows = self._shortcut(image)
        return (self.transform(ImageSet.alone(image)) if rows is None else rows)[0]

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Name the features.

        Parameters
        ----------
        input_features : ignored, optional
            Accepted for scikit-learn's pipelines.

        Returns
        -------
        ndarray of str
            A name for each column of `transform`.

        Examples
        --------
        >>> texloom.descriptor("haralick").get_feature_names_out()[1]
        'contrast_d1'
        """
        return np.array(Extractor.of(self).names, dtype=object)

    @property
    def threads(self) -> int:
        return thread_count(self.n_jobs)

    def check(self) -> None:
        if self.n_jobs == 0:
            raise ParameterError("n_jobs=0: give a number of threads, or -1 for all", "n_jobs")
        check_value_range(self.value_range)

    def set_params(self, **parameters: Any) -> Self:
        """Any change but that of `n_jobs` forgets what `fit` learned, which it may contradict."""
        before = self.get_params(deep=False)
        super().set_params(**parameters)
        if any(name != "n_jobs" and v is not before.get(name) for name, v in parameters.items()):
            for name in self.get_state():
                delattr(self, name)
        return self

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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "calibration_") or not self.validated().needs_fit

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_kept"}

    def _shortcut(self, image: object) -> Floats | None:
        """One array's row without an `ImageSet`, which would cost more than a fast kernel.

        `None` if there is anything to report: only the long way names images.
        """
        if not (type(image) is np.ndarray or isinstance(image, Volume)):
            return None
        kept = vars(self).get("_kept")
        if kept is None or not kept.stands_for(self):
            kept = self._kept = Kept(self)
        try:
            stack = kept.extractor.prepare(Stack.of(image))
        except ImageError:
            return None
        if stack.clipped or stack.flattened:
            return None
        rows = kept.extractor.rows([stack])
        return rows if math.isfinite(rows.sum()) else None


class GrayDescriptor(Descriptor):
    """A descriptor of one layer: `measure` and `calibrate` never see more.

    Parameters
    ----------
    channels : {"auto", "gray", "each"}, default "auto"
        "gray" describes the grey image: the luma of RGB (as Pillow's mode ``L``), the lightness
        layer of another colour space, or the mean of other bands. "each" describes every layer
        under one calibration, and joins the rows. "auto" is "each" for channels that have names,
        and otherwise "gray".

    Examples
    --------
    >>> class Spread(texloom.GrayDescriptor):
    ...     def feature_names(self, layers):
    ...         return ["deviation"]
    ...
    ...     def measure(self, image):
    ...         return [image.pixels.std()]
    >>> Spread(channels="each").describe(texloom.synthetic.texture("bark")).shape
    (3,)
    """

    channels: Literal["auto", "gray", "each"] = "auto"

    def input_calibration(self) -> Calibration:
        return dataclasses.replace(
            super().input_calibration(),
            gray=self.channels != "each",
            apart_if_named=self.channels == "auto",
        )

    @property
    def measures_layers_apart(self) -> bool:
        return not (getattr(self, "calibration_", None) or self.input_calibration()).gray


class KernelDescriptor(Descriptor):
    """A descriptor whose work is done by a Rust kernel, a batch at a time."""

    supports_masks = True

    def kernel(self, layers: int) -> _core.Kernel:
        raise NotImplementedError

    def measure(self, image: Image) -> Floats:
        return self.measure_all([image.stack()])[0]

    def measure_all(self, stacks: Sequence[Stack]) -> Floats:
        return self.kernel(stacks[0].layers).describe(stacks, self.threads)
