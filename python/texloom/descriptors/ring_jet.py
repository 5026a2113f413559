"""Ring networks and a pyramid of local derivatives: the descriptor that `train` uses by default."""

import functools
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from texloom import _core
from texloom._utils.arrays import Floats, Integers
from texloom.descriptors.base import Descriptor
from texloom.descriptors.capabilities import Panel
from texloom.descriptors.ring_cn import RingCN
from texloom.images.stack import Image, Stack

_LEVELS, _UNITS = (1, 2, 3), 96
_SHAPES = ("slope", "blob", "blob_size", "ridge", "bend")
_CHANNELS = (
    *("brightness", "contrast", *_SHAPES, "coherence"),
    *(f"coarse_{shape}" for shape in _SHAPES),
    *(f"{shape}_agreement" for shape in ("slope", "ridge", "blob")),
    *("wide_coherence", "relative_contrast", "height", "alignment"),
)
_LEVEL_FEATURES = (
    *(f"{channel}_{moment}" for channel in _CHANNELS for moment in ("mean", "log_deviation")),
    *(f"{channel}_{moment}" for channel in _CHANNELS[:2] for moment in ("skew", "flatness")),
    "brightness_contrast_correlation",
    *(f"slope_direction_{harmonic}" for harmonic in (2, 4, 6, 8)),
    *("ridge_direction_2", "ridge_direction_4", "anisotropy"),
)
_JET_FEATURES = (
    *(f"level{level}_{name}" for level in _LEVELS for name in _LEVEL_FEATURES),
    *(f"{kind}_unit{unit}" for kind in ("local", "regional") for unit in range(_UNITS)),
)

_RING = RingCN(radii=(1, 2, 4, 7))
_jets = functools.lru_cache(maxsize=16)(_core.jet_pyramid)


class RingJet(Descriptor):
    """Ring networks for fine detail and colour, and derivatives (jets) at three coarser scales.

    It is made to hold on new specimens. The first features are those of `ring_cn`, less its widest
    ring's degrees and its networks' energy and entropy. Then the logarithm of brightness is halved
    three times. At each level, first and second derivatives give 20 channels that do not depend on
    direction, most of them divided by the local contrast, so that they describe shape whatever the
    light. The features are the channels' means and deviations, how strongly directions agree, and
    192 rectified sums of three channels, which are averaged over the levels and so change little
    with scale.

    That is 627 features for a grey image and 732 for RGB; each further band adds 35. The method is
    texloom's own: its page in the docs, methods/ring_jet.md, states it.

    Nothing is padded. Smoothing averages the pixels that are inside the image and not masked, and
    a pixel is counted if its eight neighbours are too. A level with no such pixel repeats the
    features of the one before it. A flat image has no contrast, shape or direction.

    Examples
    --------
    >>> texloom.descriptor("ring_jet").describe(texloom.synthetic.texture("bark")).shape
    (732,)
    """

    supports_masks = True
    is_general_purpose: ClassVar[bool] = True

    @property
    def smallest(self) -> int:
        return 3

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return [*filter(_is_kept, _RING.feature_names(layers)), *_JET_FEATURES]

    def measure(self, image: Image) -> Floats:
        return self.measure_all([image.stack()])[0]

    def measure_all(self, stacks: Sequence[Stack]) -> Floats:
        layers = stacks[0].layers
        rings = _RING.kernel(layers).describe(stacks, self.threads)
        return np.hstack([rings[:, _kept(layers)], _jets(layers).describe(stacks, self.threads)])

    def panels(self, image: Image) -> dict[str, Panel]:
        """The ring networks, and the mean of each of the jets' shapes at the three levels."""
        row = _jets(image.pixels.shape[2]).describe([image.stack()], self.threads)[0]
        value = dict(zip(_JET_FEATURES, row, strict=True))
        curves = {
            shape: np.array([(level, value[f"level{level}_{shape}_mean"]) for level in _LEVELS])
            for shape in _SHAPES
        }
        return {**_RING.panels(image), "mean shape, by level of the pyramid": curves}


def _is_kept(name: str) -> bool:
    return not (name.startswith("r7_degrees") or name.endswith(("_energy", "_entropy")))


@functools.lru_cache(maxsize=16)
def _kept(layers: int) -> Integers:
    names = _RING.feature_names([f"band{band}" for band in range(layers)])
    return np.flatnonzero([_is_kept(name) for name in names])
