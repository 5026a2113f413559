"""How a band of deep data becomes 256 levels: a linear body, between two compressed tails.

The body holds the common values. Each tail has a few levels in any case, so that a hot pixel
changes nothing else, and up to 144 if rare structures lie far out in it. All is measured in widths
of the body, and so the levels do not depend on the data's unit, offset or type.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from texloom import _core
from texloom._utils.arrays import Array, Floats, Levels, Mask
from texloom.images.values import row_pieces

SAMPLE = 1 << 20
"""The values of a band from which its curve is learned."""

_LEAST_ROOM, _MOST_ROOM, _ROOM_OF_BOTH = 16, 144, 176
"""Levels, for a tail."""

_GROWTH = 24
"""Levels that a tail gains when its structures lie twice as far out."""

_NEAR = 0.5
"""Values that lie less than this many widths outside the body are only its fringe."""

_FAR = _NEAR + 0.0037
"""Counts often lie just at `_NEAR`, where their unit would decide on which side they fall."""

_GREATEST = 1e300
"""Leaves room for the differences between values."""

_GOLDEN = (math.sqrt(5) - 1) / 2


class Tail(NamedTuple):
    """A rising polyline from (0, 0), level beyond its end."""

    distances: Sequence[float]
    """From the body, in its widths."""
    levels: Sequence[float]
    covers: float
    """The distance up to which the training images had structures."""


class Curve(NamedTuple):
    low: float
    high: float
    below: Tail
    above: Tail

    @property
    def has_structures(self) -> bool:
        """Whether the training images had spots, lines or cells far outside the body."""
        return max(self.below.covers, self.above.covers) > _NEAR

    def pack(self) -> dict[str, Any]:
        """As JSON values. The keys are part of stored files."""
        tails = {
            side: {"distances": tail.distances, "levels": tail.levels, "covers": tail.covers}
            for side, tail in (("below", self.below), ("above", self.above))
        }
        return {"low": self.low, "high": self.high, **tails}

    @classmethod
    def unpack(cls, stored: Mapping[str, Any]) -> Self:
        tails = (stored[side] for side in ("below", "above"))
        below, above = (Tail(tail["distances"], tail["levels"], tail["covers"]) for tail in tails)
        return cls(stored["low"], stored["high"], below, above)


def quantise(pixels: Array, valid: Mask | None, curves: Sequence[Curve]) -> tuple[Levels, Mask]:
    """A stack's levels, by a curve for each band. Also says which images lie mostly outside."""
    levels = np.empty(pixels.shape, np.uint8)
    outside = np.zeros(len(pixels), np.int64)
    for rows in row_pieces(pixels):
        values = pixels[:, rows].astype(np.float64, order="C")
        if valid is not None:
            values[~valid[:, rows]] = [curve.low for curve in curves]
        levels[:, rows], beyond = _core.quantise(values, curves)
        outside += beyond
    total = pixels[0].size if valid is None else valid.sum(axis=(1, 2)) * pixels.shape[3]
    return levels, 2 * outside > total


class Summary(NamedTuple):
    """Of one band's values in some images."""

    sample: Floats
    extremes: tuple[float, float]
    structures: tuple[float, float]
    """The extremes that several neighbouring pixels reach together."""

    @classmethod
    def of(cls, plane: Array, valid: Mask | None, share: float) -> Self:
        """The sample is this share of the valid pixels, in step with no period of a texture."""
        values = plane.ravel() if valid is None else plane[valid]
        count = math.ceil(share * values.size)
        sample = (values if share >= 1 else values[_spread(count, values.size)]).astype(np.float64)
        sample = sample.clip(-_GREATEST, _GREATEST)
        least, most = values.min(), values.max()
        low = min(
            (float(part.min()) for part in _runs(plane, valid, most, np.maximum)), default=math.inf
        )
        high = max(
            (float(part.max()) for part in _runs(plane, valid, least, np.minimum)),
            default=-math.inf,
        )
        ends = np.array([least, most, low, high], float).clip(-_GREATEST, _GREATEST).tolist()
        return cls(sample, (ends[0], ends[1]), (ends[2], ends[3]))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        def widest(pairs: Iterable[tuple[float, float]]) -> tuple[float, float]:
            lows, highs = zip(*pairs, strict=True)
            return min(lows), max(highs)

        sample = np.concatenate([part.sample for part in parts])
        return cls(sample, widest(p.extremes for p in parts), widest(p.structures for p in parts))

    def curve(self) -> Curve:
        ordered = np.sort(self.sample)
        low, high = _body(ordered, self.extremes, self.structures)
        width = high - low
        outside = (
            ordered[: ordered.searchsorted(low)],
            ordered[ordered.searchsorted(high, "right") :],
        )
        # Scattered values count as a structure if there are enough of them, and one never is.
        rare = min(0.5, max(0.001, 2 / len(ordered)))
        sides = []
        for side, (edge, sign, share) in enumerate([(low, -1, rare), (high, 1, 1 - rare)]):
            with np.errstate(over="ignore"):
                distances = (sign * (outside[side] - edge) / width).clip(max=1e6)
            ends = self.structures[side], _quantile(ordered, share)
            structure = max(sign * (end - edge) / width for end in ends)
            extreme = sign * (self.extremes[side] - edge) / width
            sides.append((distances[distances > _FAR], float(np.clip(structure, 0, 1e6)), extreme))
        rooms = [_room(structure) for _, structure, _ in sides]
        shrink = min(1, _ROOM_OF_BOTH / sum(rooms))
        below, above = (
            _tail(room * shrink, len(ordered), *side)
            for room, side in zip(rooms, sides, strict=True)
        )
        return Curve(low, high, below, above)


def _spread(count: int, size: int) -> Array:
    turns = np.arange(count) * _GOLDEN
    return ((turns - np.floor(turns)) * size).astype(np.intp)


def _runs(plane: Array, valid: Mask | None, fill: float, weakest: np.ufunc) -> Iterable[Array]:
    """The weakest value of each square of four pixels, and of each three in a row or a column."""
    for own in row_pieces(plane[None]):
        rows = slice(own.start, own.stop + 2)
        piece = plane[rows] if valid is None else np.where(valid[rows], plane[rows], fill)
        across, down = weakest(piece[:, 1:], piece[:, :-1]), weakest(piece[1:], piece[:-1])
        pairs = (across[1:], across[:-1]), (across[:, 1:], across[:, :-1]), (down[1:], down[:-1])
        yield from (weakest(*pair) for pair in pairs if pair[0].size)


def _quantile(ordered: Floats, share: float) -> float:
    """numpy's, which would copy and partition all the values."""
    below, rest = divmod(share * (len(ordered) - 1), 1)
    return float(np.quantile(ordered[int(below) :][:2], rest))


def _body(
    ordered: Floats, extremes: tuple[float, float], structures: tuple[float, float]
) -> tuple[float, float]:
    """The 0.1st to the 99.9th percentile, of the values that are not far from the central 90%."""
    low, high = _ends(ordered, 0.05)
    if low < high:
        near = _near(ordered, low, high)
        return _quantile(near, 0.001), _quantile(near, 0.999)
    # A flat ground has no detail to keep, so the body is for what lies on it.
    if not len(others := ordered[ordered != low]):
        others = np.array([end for end in extremes if end != low] or [low + max(1, abs(low))])
    # Hot pixels may outnumber those of a small object, but they form no structure.
    if len(near := _near(others, min(low, structures[0]), max(low, structures[1]))):
        others = near
    first, last = _ends(others, 0.05)
    first, last = _ends(_near(others, min(low, first), max(low, last)), 0.001)
    return float(min(low, first)), float(max(low, last))


def _ends(ordered: Floats, share: float) -> list[float]:
    """The values whose ranks are nearest to this share from either end."""
    return [ordered[round(part * (len(ordered) - 1))] for part in (share, 1 - share)]


def _near(ordered: Floats, low: float, high: float) -> Floats:
    # The odd factor keeps counts from lying just on the fence.
    margin = 1.4937 * (high - low)
    return ordered[
        ordered.searchsorted(low - margin) : ordered.searchsorted(high + margin, "right")
    ]


def _room(structure: float) -> float:
    return min(_MOST_ROOM, _LEAST_ROOM + _GROWTH * math.log2(1 + max(0, structure - _NEAR)))


def _tail(room: float, count: int, far: Floats, structure: float, extreme: float) -> Tail:
    """A logarithm, which is steeper where values gather. Of `count` values, some are `far` out."""
    reach = float(np.clip(extreme, 4, max(1000, structure)))
    # The farther out structures lie, the fewer levels go to the gap before them.
    bend = float(np.clip(structure / 20, 0.01, 8))
    span = math.log1p(reach / bend)
    knots = bend * np.expm1(np.linspace(0, span, 25))
    # Up to half of the room goes by rank, so that cells on a dark ground keep their own texture.
    weight = 0.5 * min(1, len(far) / count / 0.005) if structure > _FAR else 0
    ranks: Array = np.zeros(1)
    if weight:
        marks = np.append(_NEAR, np.quantile(far, np.linspace(0, 1, 17))).clip(max=knots[-1])
        marks = np.maximum.accumulate(marks) * (1 + 1e-3 * np.arange(len(marks)))
        knots = np.union1d(knots, marks)
        ranks = np.interp(knots, marks, np.append(0, np.linspace(0, 1, 17)))
    shares = (1 - weight) * (np.log1p(knots / bend) / span).clip(max=1) + weight * ranks
    covers = structure + 0.01 if structure > _FAR else 0.01
    return Tail(knots.tolist(), (room * shares).tolist(), covers)
