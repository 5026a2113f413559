"""Pham's fuzzy metric entropy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np

from texloom import _core
from texloom._utils.arrays import Floats
from texloom.base.constraints import Field
from texloom.descriptors.base import GrayDescriptor, KernelDescriptor
from texloom.descriptors.capabilities import Panel
from texloom.descriptors.curves import from_one, named_curves, of_each_layer
from texloom.errors import ParameterError
from texloom.images.image_set import Source
from texloom.images.stack import Image

_PICTURED_CLUSTERS = 4
_TAIL = 10


class FuzzyEntropy(GrayDescriptor, KernelDescriptor):
    """Fuzzy metric entropy: how the fuzziness of a run of pixels changes as the run grows.

    Fuzzy c-means, with exponent 2, gives each level of the image a membership in each cluster;
    clusters are numbered from dark to bright. Rows are cut into runs of `length` pixels from the
    left, and columns from the top. For one cluster and direction, μₘ is the least membership
    among a run's first m pixels, and Hₘ the mean over runs of ``−μₘ ln μₘ − (1 − μₘ) ln(1 − μₘ)``.
    The curve is ``Hₘ₊₁ − Hₘ``, which `curves` returns, and the feature is the mean of its last
    `tail` points: two features a cluster.

    The definition is inferred from Pham's paper on the fuzzy metric (Kolmogorov–Sinai) entropy of
    textures, whose values it does not reproduce. The paper follows whole lines, where the least
    membership has all but stopped changing and two crops of one texture give unrelated values.
    Here runs are short, and Hₘ is a mean where the paper has a sum, so that sizes compare.

    C-means is deterministic. Its centres start evenly spread, at the middles of equal parts of
    mean ± √3 deviations, and it stops when none moves 10⁻⁶ levels, or after 1,000 rounds. Squared
    distances have 10⁻⁹ added, so a level on a centre belongs to it and coinciding centres share
    alike. A line's last, incomplete run is dropped, and so is a run with a masked pixel; c-means
    sees every unmasked pixel. A flat image gives zeros.

    Parameters
    ----------
    clusters : int, default 2
        The number of fuzzy clusters, 2 to 256.
    length : int, default 12
        The pixels in a run, up to 4,096. The image's side gives the paper's whole lines.
    tail : int, optional
        How many of the curve's last points are averaged; less than `length`. By default 10, or
        all of a shorter curve.

    Examples
    --------
    >>> descriptor = texloom.descriptor("fuzzy_entropy", clusters=3)
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (6,)
    """

    clusters: Annotated[int, Field(ge=2, le=256)] = 2
    length: Annotated[int, Field(ge=2, le=4096)] = 12
    tail: Annotated[int, Field(ge=1)] | None = None

    def check(self) -> None:
        super().check()
        if self.tail is not None and self.tail >= self.length:
            raise ParameterError(
                f"tail={self.tail} should be less than length={self.length}: "
                f"the curve has {self.length - 1} points",
                "tail",
            )

    @property
    def smallest(self) -> int:
        return self.length

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        clusters = range(1, self.clusters + 1)
        return [f"cluster{k}_{lines}" for k in clusters for lines in ("rows", "columns")]

    def kernel(self, layers: int) -> _core.Kernel:
        tail = self.tail or min(_TAIL, self.length - 1)
        return _core.fuzzy_entropy(self.clusters, [self.length - tail, self.length])

    def curves(self, image: Source) -> dict[str, Floats]:
        """``Hₘ₊₁ − Hₘ`` for m = 1 to `length` − 1, under the name of the feature that it gives."""
        return of_each_layer(self, type(self)._curves, image)

    def panels(self, image: Image) -> Mapping[str, Panel]:
        grades = _core.fuzzy_memberships(self.clusters).describe([image.stack()], self.threads)
        by_level = grades[0].reshape(self.clusters, -1).astype(np.float32)
        shown = np.unique(np.linspace(0, self.clusters - 1, _PICTURED_CLUSTERS).round().astype(int))
        kept = True if image.valid is None else image.valid
        panels: dict[str, Panel] = {
            f"Membership in cluster {k + 1}": np.where(
                kept, by_level[k][image.pixels[..., 0]], np.nan
            )
            for k in shown
        }
        names = [f"cluster{k + 1}_{lines}" for k in shown for lines in ("rows", "columns")]
        return panels | {"Entropy difference along a run": from_one(self._curves(image), names)}

    def _curves(self, layer: Image) -> dict[str, Floats]:
        kernel = _core.fuzzy_entropy(self.clusters, range(1, self.length + 1))
        return named_curves(kernel, self.feature_names(["gray"]), layer, self.threads)
