"""The multilayer complex network descriptor."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, NamedTuple, Self

import numpy as np

from texloom import _core
from texloom._utils.arrays import Array, Floats
from texloom.base.component import Several
from texloom.base.constraints import AfterValidator, Field
from texloom.base.scikit import clone
from texloom.descriptors.base import KernelDescriptor
from texloom.descriptors.capabilities import Panel
from texloom.descriptors.multilayer_network import (
    Network,
    UpperLimit,
    adjacency,
    learn_thresholds,
)
from texloom.errors import ParameterError
from texloom.features import Extractor
from texloom.images.image_set import Source
from texloom.images.stack import Image, Stack

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_RADIUS = 32
MAX_RADII = 64
MAX_THRESHOLDS = 256

_PAPER_RADII = (1, 2, 3, 4, 5, 6)
_FIGURE_RADIUS, _FIGURE_THRESHOLD = 4, 0.08
_STATISTICS = ("mean", "std", "energy", "entropy")


def _whole_if_possible(radius: float) -> float:
    return int(radius) if radius.is_integer() else radius


Radius = Annotated[float, Field(ge=1, le=MAX_RADIUS), AfterValidator(_whole_if_possible)]
Count = Annotated[int, Field(ge=1, le=MAX_THRESHOLDS)]
Threshold = Annotated[float, Field(ge=0, lt=1)]


class VertexMeasures(NamedTuple):
    """Arrays of height × width × layers, which hold 0 where a pixel is masked."""

    degree: Array
    triangles: Array
    clustering: Floats


class MultilayerCN(KernelDescriptor):
    """Degree and clustering statistics of a network with a layer for each colour channel.

    Each pixel of each channel is a vertex. Two vertices at a distance d ≤ r in the image, whose
    levels differ by Δ, are linked if ``(|Δ| + 1) / 256 * ((d + 1) / (r + 1)) > t``; a weight equal
    to t is no edge. Network N has all these edges, W those within a channel, and B those between
    channels. For each network, radius r and threshold t, the features are the mean, standard
    deviation, energy and entropy of the vertices' degree k, and of their clustering
    ``2T / (k (k - 1))``, where T counts a vertex's triangles. Clustering is 0 where k < 2, and
    falls in 100 equal bins for energy and entropy. Below r = √2, W has no triangles, and no
    clustering features. An image of one channel has W alone, whatever `networks` says.

    The network stops at the image's border, and a masked pixel has no vertex. A network without
    edges, as of a flat image at a high threshold, has energies of 1 and all else 0.

    Source: Scabini et al., "Multilayer Complex Network Descriptors for Color-Texture
    Characterization". The paper states the definition; the bins, the logarithm (natural) and the
    deviation's divisor (n) are recovered, in that they reproduce its accuracies.

    Parameters
    ----------
    radii : list of float, default [1, 2, 3, 4, 5, 6]
        From 1 to 32, whole or not. A vertex may have at most 4,096 neighbours (radius 20 for three
        channels, 36 channels at radius 6), and the vertices of a pixel 150,000 together.
    thresholds : int or list of float, default 10
        How many to learn, up to 256; or a list of them, from 0 to below 1, which needs no `fit`.
        Learned ones are evenly spaced, at least 1/256 apart, from the commonest weight of N's
        edges at r = 1 to `upper_limit`.
    upper_limit : {"coverage", "mean_degree"}, default "coverage"
        "coverage" is the weight that 90% of those edges do not exceed. "mean_degree" is the one
        that leaves a mean degree of 1 (the paper's Equation 6).
    networks : list of str, default ["N", "W", "B"]
        Any of "N", "W" and "B". Only their edges and triangles are computed.
    per_layer : bool, default False
        Whether to keep the statistics of each channel's vertices apart, which the paper does not.

    Attributes
    ----------
    thresholds_
        The thresholds in use. A feature's name counts them from 1.

    Examples
    --------
    >>> descriptor = texloom.descriptor("multilayer_cn", radii=2, thresholds=[0.1])
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (24,)
    """

    radii: Annotated[Several[Radius], Field(max_length=MAX_RADII)] = _PAPER_RADII
    thresholds: Count | Annotated[Several[Threshold], Field(max_length=MAX_THRESHOLDS)] = 10
    upper_limit: UpperLimit = "coverage"
    networks: Several[Network] = ("N", "W", "B")
    per_layer: bool = False

    @property
    def needs_fit(self) -> bool:
        return isinstance(self.thresholds, int)

    def calibrate(self, batches: Iterable[list[Stack]]) -> None:
        if not isinstance(self.thresholds, int):
            self.thresholds_ = np.array(self.thresholds, np.float64)
            return
        if layers := self.calibration_.layer_names():
            self._kernel(len(layers), [])  # Refuses a setting past the limits before any work.
        self.thresholds_ = learn_thresholds(
            batches, self.thresholds, self.upper_limit, self.threads
        )

    def kernel(self, layers: int) -> _core.Kernel:
        return self._kernel(layers, self.thresholds_.tolist())

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        groups = [f"{layer}_" for layer in layers] if self.per_layer else [""]
        steps = range(1, len(self.thresholds_) + 1)
        settings = itertools.product(self._networks(len(layers)), self.radii, steps, groups)
        return [
            f"{network}_r{radius}_t{step}_{group}{measure}_{statistic}"
            for network, radius, step, group in settings
            for measure in ("degree", "clustering")
            if measure == "degree" or network != "W" or radius >= math.sqrt(2)
            for statistic in _STATISTICS
        ]

    def vertex_measures(
        self, image: Source, radius: float, threshold: float, network: Network = "N"
    ) -> VertexMeasures:
        """Each vertex's degree, triangles and clustering in one network. It needs no `fit`."""
        one = self._only(network, radius, threshold)
        return one._measures(Extractor(one).prepare_image(image))

    def adjacency(
        self, image: Source, radius: float, threshold: float, network: Network = "N"
    ) -> csr_array:
        """One network as a symmetric matrix of weights. It needs no `fit`.

        Vertex ``(y * width + x) * layers + layer`` has that row, which is empty if it is masked.
        Vertices times possible neighbours may be at most 50 million: 220 × 220 RGB at radius 6.
        """
        one = self._only(network, radius, threshold)
        return adjacency(
            Extractor(one).prepare_image(image), network, one.radii[0], one.thresholds_[0]
        )

    def panels(self, image: Image) -> Mapping[str, Panel]:
        """The paper's Figure 5: each measure as a colour, or as its mean over other layers."""
        layers = image.pixels.shape[2]
        panels: dict[str, Panel] = {}
        for network in self._networks(layers):
            measures = self._only(network, _FIGURE_RADIUS, _FIGURE_THRESHOLD)._measures(image)
            for name, values in ("degree", measures.degree), ("clustering", measures.clustering):
                title = f"{name} of {network} (r = {_FIGURE_RADIUS}, t = {_FIGURE_THRESHOLD})"
                # A few vertices of low degree have a clustering of 1, and would darken the rest.
                scaled = np.minimum(values / (np.percentile(values, 99.5) or 1), 1)
                panels[title] = scaled if layers == 3 else values.mean(axis=2)
        return panels

    def merged_with(self, other: Self) -> Self | None:
        both = self.validated(), other.validated()
        free = {"radii": None, "networks": None, "n_jobs": None}
        if (
            type(other) is not type(self)
            or both[0].get_params() | free != both[1].get_params() | free
        ):
            return None
        radii = sorted({radius for one in both for radius in one.radii})
        networks = [name for name in "NWB" if any(name in one.networks for one in both)]
        # W alone is cheap at radii where N or B would be slow, or past the limits.
        across = [max(one.radii) for one in both if list(one.networks) != ["W"]]
        if len(radii) > MAX_RADII or (across and radii[-1] > max(*across, *_PAPER_RADII)):
            return None
        merged: Self = clone(both[0]).set_params(radii=radii, networks=networks)
        return merged

    def _networks(self, layers: int) -> Sequence[Network]:
        return self.networks if layers > 1 else ["W"]

    def _kernel(self, layers: int, thresholds: list[float]) -> _core.Kernel:
        networks = self._networks(layers)
        try:
            return _core.multilayer_kernel(layers, self.radii, thresholds, networks, self.per_layer)
        except ValueError as error:
            advice = "take smaller radii, fewer bands, or network W alone"
            raise ParameterError(f"{error}: {advice}", "radii") from None

    def _only(self, network: Network, radius: float, threshold: float) -> Self:
        """A ready descriptor of a single network, which reads images as this one does."""
        one = self.validated()
        one.radii, one.thresholds, one.networks = [radius], [threshold], [network]
        one = Extractor.of(one).descriptor
        one.calibrate(())
        return one

    def _measures(self, image: Image) -> VertexMeasures:
        self._kernel(image.pixels.shape[2], [])  # For its message, if past the limits.
        counts = _core.multilayer_counts(
            image.stack(), self.networks[0], self.radii[0], self.thresholds_[0], self.threads
        ).view(np.int32)
        degree, triangles = counts[..., 0], counts[..., 1]
        return VertexMeasures(
            degree, triangles, 2 * triangles / np.maximum(degree * (degree - 1), 1)
        )
