"""How an index turns pixels into vectors and compares them. It is frozen until a refit."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

from texloom import persistence
from texloom._utils.arrays import Array, Floats
from texloom.descriptors.base import Descriptor
from texloom.descriptors.capabilities import HasDistance
from texloom.errors import ImageError
from texloom.evaluation.learned_metric import ALIKE, Metric, Vectors
from texloom.images.file_info import plain
from texloom.search.patches import Patch

_COSINE_REACH = 0.4
_LUMA = (0.299, 0.587, 0.114)


@dataclass(frozen=True, eq=False)
class Space:
    descriptor: Descriptor
    """Fitted."""
    metric: Metric | None
    """`None` if the descriptor has a distance of its own: vectors are then its features."""
    reach: float | None
    """The distance up to which two patches count as similar, if the collection could tell."""

    @classmethod
    def learn(cls, descriptor: Descriptor, rows: Floats, quarters: Floats) -> Self:
        if not isinstance(descriptor, HasDistance):
            return cls(descriptor, Metric.learn(rows, quarters), _COSINE_REACH)
        apart = [descriptor.distance(four[:2], four[2:]) for four in quarters]
        return cls(descriptor, None, float(np.quantile(apart, ALIKE)) if apart else None)

    def to_bytes(self) -> bytes:
        metric = self.metric and dataclasses.asdict(self.metric)
        packed = persistence.pack_descriptor(self.descriptor)
        return persistence.to_bytes({**packed, "metric": metric, "reach": self.reach})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        tree = persistence.from_bytes(data, "its descriptor")
        metric = tree["metric"] and Metric(**tree["metric"])
        return cls(persistence.unpack_descriptor(tree), metric, tree["reach"])

    @functools.cached_property
    def width(self) -> int:
        """Of a vector."""
        if self.metric is None:
            return len(self.descriptor.get_feature_names_out())
        return self.metric.axes.shape[1] + 1

    def vectors(self, rows: Floats) -> Vectors:
        return rows.astype(np.float32) if self.metric is None else self.metric.vectors(rows)

    def vector_of(self, patch: Patch) -> Vectors:
        """A grey collection is searched by the grey of a colour patch."""
        pixels = patch.pixels
        if self.descriptor.calibration_.band_count == 1 and plain(pixels).shape[2:] == (3,):
            pixels = _gray(plain(pixels))
        try:
            return self.vectors(self.descriptor.describe(pixels)[None])[0]
        except ImageError as error:
            name = patch.name if patch.box is None else f"{patch.name}, box {patch.box}"
            raise ImageError(error.reason, name) from None

    def distances(self, query: Vectors, vectors: Vectors) -> Floats:
        if self.metric is None:
            assert isinstance(self.descriptor, HasDistance)
            one, others = query[None].astype(np.float64), vectors.astype(np.float64)
            return np.asarray(self.descriptor.distance(one, others))[0]
        # For unit vectors this is 1 − cosine, and is exactly 0 for equal ones.
        return np.square(vectors - query, dtype=np.float64).sum(axis=1) / 2


def _gray(pixels: Array) -> Array:
    luma = pixels[..., 0] * _LUMA[0] + pixels[..., 1] * _LUMA[1] + pixels[..., 2] * _LUMA[2]
    return (luma if pixels.dtype.kind == "f" else np.rint(luma)).astype(pixels.dtype)
