"""Statistics of local derivatives on a pyramid: the descriptor that `train` uses by default."""

import functools
from collections.abc import Sequence
from typing import ClassVar

from texloom import _core
from texloom.descriptors.base import KernelDescriptor

_LEVELS, _UNITS = 4, 96
_SHAPES = ("slope", "blob", "blob_size", "ridge", "bend")
_CHANNELS = (
    *("brightness", "contrast", *_SHAPES, "coherence"),
    *(f"coarse_{shape}" for shape in _SHAPES),
    *(f"{shape}_agreement" for shape in ("slope", "ridge", "blob")),
    *("wide_coherence", "relative_contrast", "height", "alignment"),
)
_BAND_CHANNELS = ("tint", "tint_contrast", "tint_slope", "tint_agreement", "tint_peak")
_MOMENTS = ("mean", "log_deviation")
_LEVEL_FEATURES = (
    *(f"{channel}_{moment}" for channel in _CHANNELS for moment in _MOMENTS),
    *(f"{channel}_{moment}" for channel in _CHANNELS[:2] for moment in ("skew", "flatness")),
    "brightness_contrast_correlation",
    *(f"slope_direction_{harmonic}" for harmonic in (2, 4, 6, 8)),
    *("ridge_direction_2", "ridge_direction_4", "anisotropy"),
)

_kernel = functools.lru_cache(maxsize=16)(_core.jet_pyramid)


class JetPyramid(KernelDescriptor):
    """Statistics of local derivatives (jets) at four scales, made to hold on new specimens.

    The logarithm of brightness is halved three times. At each of the four levels, first and second
    derivatives give 20 channels that do not depend on direction, most of them divided by the local
    contrast, so that they describe shape whatever the light. The features are the channels' means
    and deviations, how strongly directions agree, five more channels for each band's tint, and 192
    rectified sums of three channels, averaged over levels so that they change little with scale.

    That is 400 features for a grey image and 520 for RGB; each further band adds 40. The method is
    texloom's own: its page in the docs, methods/jet_pyramid.md, states it in full.

    Nothing is padded. Smoothing averages the pixels that are inside the image and not masked, and
    a pixel is counted if its eight neighbours are too. A level with no such pixel repeats the
    features of the one before it. A flat image has no contrast, shape or direction.

    Examples
    --------
    >>> image = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    >>> texloom.descriptor("jet_pyramid").describe(image).shape
    (520,)
    """

    is_general_purpose: ClassVar[bool] = True

    @property
    def smallest(self) -> int:
        return 3

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        tints = [
            f"{layer}_{channel}_{moment}"
            for layer in (layers if len(layers) > 1 else ())
            for channel in _BAND_CHANNELS
            for moment in _MOMENTS
        ]
        names = [f"level{n}_{name}" for n in range(_LEVELS) for name in (*_LEVEL_FEATURES, *tints)]
        return names + [f"{kind}_unit{n}" for kind in ("local", "regional") for n in range(_UNITS)]

    def kernel(self, layers: int) -> _core.Kernel:
        return _kernel(layers)
