"""Edge and region statistics, with a distance of their own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from texloom import _core
from texloom._utils.arrays import Floats, Integers
from texloom.base.constraints import Field
from texloom.descriptors.base import GrayDescriptor, KernelDescriptor
from texloom.descriptors.capabilities import Panel
from texloom.errors import TexloomError
from texloom.images.stack import Image

_LABELS = ("0", "45", "90", "135", "blank")
_NAMES = (
    *(f"ratio_{label}" for label in _LABELS),
    *(f"contrast_{label}" for label in _LABELS),
    *(f"p_{neighbour}_given_{label}" for label in _LABELS for neighbour in _LABELS),
)
# A colour for each label, and black for a pixel without one.
_COLORS = np.array(
    [(213, 94, 0), (240, 228, 66), (0, 114, 178), (0, 158, 115), (245, 245, 245), (0, 0, 0)],
    np.uint8,
)


class EdgeRegion(GrayDescriptor, KernelDescriptor):
    """How much of an image is edges of four directions or blank, and what lies next to what.

    A pixel is labelled from its 3 × 3 window: blank if ``Σ|g − mean| < 9 × threshold``, or else
    with the direction (0°, 45°, 90° or 135°, anticlockwise from horizontal) of the three-pixel
    line through it that has the least variance. Each label i has a ratio Rᵢ, its share of the
    pixels; a contrast Cᵢ, the mean of (window maximum − minimum) / 255; and the share P(j | i) of
    each label j among its pixels' eight neighbours: 35 features. Rows are compared by `distance`.

    The method is that of Kuan and Lewis, "Complex texture classification with edge information".
    The definition is recovered: it gives their retrieval rate on the Brodatz album.

    A pixel whose window meets the border or a masked pixel has no label, and is no neighbour. A tie
    goes to the smaller angle. A label that does not occur has zeros for all its features, so a flat
    image has R = 1 and P = 1 for blank, and 0 elsewhere.

    Parameters
    ----------
    threshold : float, default 8
        The mean absolute deviation, in levels from 0 to 128, below which a window is blank.

    Examples
    --------
    >>> descriptor = texloom.descriptor("edge_region")
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (35,)
    """

    threshold: Annotated[float, Field(ge=0, le=128)] = 8.0

    @property
    def smallest(self) -> int:
        return 4

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return list(_NAMES)

    def kernel(self, layers: int) -> _core.Kernel:
        return _core.edge_region(self.threshold)

    def distance(self, first: Floats, second: Floats) -> Floats:
        """The distance from each row of `first` to each row of `second`, as a matrix.

        It is ``Σᵢ (Rᵢᵃ + Rᵢᵇ)/2 × [Σⱼ ΔP(j | i)² + ΔCᵢ²]``, added up over the layers if there are
        several. It is symmetric, but does not obey the triangle inequality.
        """
        a, b = (np.ascontiguousarray(rows, np.float64) for rows in (first, second))
        if a.ndim != 2 or a.shape[1:] != b.shape[1:] or a.shape[1] % len(_NAMES):
            raise TexloomError(
                f"the edge-region distance takes two tables of {len(_NAMES)} features a layer, "
                f"not arrays of shapes {a.shape} and {b.shape}"
            )
        return _core.edge_region_distances(a, b, self.threads)

    @property
    def index_columns(self) -> Integers:
        """The columns, R and C, whose Euclidean distance picks the candidates for `distance`."""
        layers = (
            len(self.get_feature_names_out()) // len(_NAMES) if self.measures_layers_apart else 1
        )
        return np.add.outer(np.arange(layers) * len(_NAMES), np.arange(2 * len(_LABELS))).ravel()

    def panels(self, image: Image) -> dict[str, Panel]:
        """Each pixel's label, and the statistics of the labels."""
        labels = _core.edge_region_labels(image.stack(), self.threshold)
        colored = _COLORS.take(labels.reshape(image.pixels.shape[:2]), axis=0, mode="clip")
        features = self.measure(image).reshape(-1, len(_LABELS))
        return {
            "0° red, 45° yellow, 90° blue, 135° green": colored,
            "Ratio of 0°, 45°, 90°, 135°, blank": features[0],
            "P(column's label | row's label)": features[2:],
        }
