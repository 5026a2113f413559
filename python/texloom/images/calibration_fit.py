"""Learning a calibration: what a set's bands are, and then the range of each."""

from __future__ import annotations

import functools
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

import numpy as np

from texloom._utils.arrays import Floats, Mask
from texloom.errors import DataWarning, ImageError
from texloom.images import fills, values
from texloom.images.bands import AllMasked
from texloom.images.file_info import PLAIN, FileInfo, info_of
from texloom.images.image_set import ImageSet
from texloom.images.names import listing
from texloom.images.quantisation import SAMPLE, Curve, Summary
from texloom.images.stack import Stack
from texloom.images.values import Depth

if TYPE_CHECKING:
    from texloom.images.calibration import Calibration

C = TypeVar("C", bound="Calibration")
H = TypeVar("H", bound=Hashable)

_DARKEST_PICTURE = 128
"""Whole numbers in a wide type that stay under this are a sensor's counts, not an 8-bit picture."""


class _Kind(NamedTuple):
    bands: int
    depth: Depth
    white_points: tuple[int, ...]
    info: FileInfo


@dataclass
class _Group:
    """What is known of the images of one kind."""

    indices: list[int]
    pixels: int
    """That are valid."""
    filled: Mask | bool
    """Whether each band in use holds any value."""
    greatest: Floats | None
    """Each band's, if they could be an 8-bit picture in a wider type."""
    evidence: fills.Evidence | None

    def add(self, other: Self) -> None:
        self.indices += other.indices
        self.pixels += other.pixels
        self.filled = self.filled | other.filled
        if self.greatest is not None and other.greatest is not None:
            self.greatest = np.maximum(self.greatest, other.greatest)
        if self.evidence and other.evidence:
            self.evidence = self.evidence.joined(other.evidence)


_Groups = dict[_Kind, _Group]


def fit(unfitted: C, images: ImageSet, threads: int) -> C:
    groups = _survey(unfitted, images, threads)
    fitted = _with_bands(unfitted, groups)
    if any(_is_seen_otherwise(fitted, kind.info) for kind in groups):
        groups = _survey(fitted, images, threads)
        fitted = _with_bands(unfitted, groups)
    if empty := _empty_bands(fitted, groups):
        names = [fitted.names[band] if fitted.names else str(band) for band in empty]
        message = f"band {listing(names)} holds no value, and the other bands are used"
        warnings.warn(message, DataWarning, stacklevel=2)
        fitted = _without(fitted, empty)
        groups = _survey(fitted, images, threads)
    fitted = replace(fitted, white_points=_white_points(fitted, groups))
    for kind in list(groups):
        try:
            fitted.check_bands(kind.bands)
            if kind.depth not in fitted.white_points and not _converts(fitted, kind):
                raise fitted.depth_error(kind.depth)
        except ImageError as error:
            images.reject(groups.pop(kind).indices, error)
    images.require_some()
    if not (count := sum(group.pixels for group in groups.values())):
        raise AllMasked("every pixel of every image is masked")
    if fitted.value_range is not None or all(fitted.white_points.values()):
        return fitted
    fitted = replace(fitted, fills=_fills(groups))
    curves = _curves(fitted, images, threads, count)
    bodies = tuple((curve.low, curve.high) for curve in curves)
    return replace(fitted, curves=curves, value_range=bodies if len(set(bodies)) > 1 else bodies[0])


def _survey(calibration: Calibration, images: ImageSet, threads: int) -> _Groups:
    groups: _Groups = {}
    for kind, group in images.map(functools.partial(_examine, calibration), threads):
        if groups.setdefault(kind, group) is not group:
            groups[kind].add(group)
    images.require_some()
    return groups


def _examine(calibration: Calibration, stack: Stack) -> tuple[_Kind, _Group]:
    if calibration.is_plain_picture(stack):
        images, height, width, bands = stack.pixels.shape
        group = _Group(list(stack.indices), images * height * width, True, None, None)
        return _picture_kind(bands), group
    chosen, info = calibration.choose(stack), info_of(stack.pixels)
    pixels, missing, valid = chosen.pixels, chosen.missing, chosen.valid
    depth, white_points = values.depth_of(pixels), values.possible_white_points(pixels, valid)
    count = pixels.size // pixels.shape[3] if valid is None else int(np.count_nonzero(valid))
    filled = True if count or missing is None else ~np.asarray(missing.all(axis=(0, 1, 2)))
    greatest = evidence = None
    if depth != "8-bit" and 255 in white_points:
        inside = True if valid is None else valid[..., None]
        greatest = pixels.max(axis=(0, 1, 2), initial=0, where=inside).astype(float)
    if chosen.stored.dtype.kind in "if" and calibration.value_range is None:
        evidence = fills.Evidence.of(chosen.stored, missing, chosen.fills)
    if info.turned or info.scaling:
        info = replace(info, turned=False, scaling=None)
    group = _Group(list(stack.indices), count, filled, greatest, evidence)
    return _Kind(chosen.band_count, depth, white_points, info), group


@functools.cache
def _picture_kind(bands: int) -> _Kind:
    return _Kind(bands, "8-bit", values.WHITE_POINTS["8-bit"], PLAIN)


def _commonest(groups: _Groups, key: Callable[[_Kind], H]) -> tuple[H, float]:
    """And its share of the images."""
    sizes = Counter[H]()
    for kind, group in groups.items():
        sizes[key(kind)] += len(group.indices)
    found, size = sizes.most_common(1)[0]
    return found, size / sizes.total()


def _with_bands(unfitted: C, groups: _Groups) -> C:
    """With the number and meaning of the bands that most of the images have."""
    is_data, share = _commonest(groups, lambda kind: kind.info.alpha == "data")
    has_alpha = unfitted.has_alpha
    has_alpha = not (is_data or share == 0.5) if has_alpha is None else has_alpha
    count, _ = _commonest(groups, lambda kind: 3 if kind.bands == 1 else kind.bands)
    if count == 3 and not any(kind.bands == 3 for kind in groups):
        count = 1
    alike = {kind: group for kind, group in groups.items() if kind.bands == count}
    is_color, _ = _commonest(alike, lambda kind: unfitted.sees_color(kind.info, count))
    names = None
    if _commonest(alike, lambda kind: bool(kind.info.names))[0]:
        named = {kind: group for kind, group in alike.items() if kind.info.names}
        every, share = _commonest(named, lambda kind: frozenset(kind.info.names or ()))
        same = {k: group for k, group in named.items() if set(k.info.names or ()) == every}
        names, _ = _commonest(same, lambda kind: kind.info.names)
        # Names that differ from file to file are titles, and the channels go by position.
        if share <= 0.5 and not frozenset.intersection(
            *(frozenset(k.info.names or ()) for k in named)
        ):
            names = tuple(f"channel{band}" for band in range(count))
    return replace(
        unfitted,
        band_count=count,
        has_alpha=has_alpha,
        is_color=is_color,
        names=names and names[:count],
        gray=unfitted.gray and not (unfitted.apart_if_named and names and not is_color),
        apart_if_named=False,
    )


def _is_seen_otherwise(fitted: Calibration, info: FileInfo) -> bool:
    """Whether the set's decisions change what a file was taken for by itself."""
    is_overruled = info.alpha is not None and (info.alpha != "data") != fitted.has_alpha
    return is_overruled or bool(
        info.names
        and not set(info.names).isdisjoint(fitted.names or ())
        and info.names != fitted.names
    )


def _empty_bands(fitted: Calibration, groups: _Groups) -> list[int]:
    used = fitted.used or range(fitted.band_count or 0)
    filled = np.zeros(len(used), bool)
    for kind, group in groups.items():
        if kind.bands == fitted.band_count:
            filled |= group.filled
    return [band for band, has in zip(used, filled, strict=True) if not has] if filled.any() else []


def _without(fitted: C, empty: Sequence[int]) -> C:
    used = fitted.used or range(fitted.band_count or 0)
    ranges = fitted.value_range
    if np.shape(ranges) == (len(used), 2):
        ranges = [pair for band, pair in zip(used, ranges, strict=True) if band not in empty]
    is_color = fitted.is_color and set(used[:3]).isdisjoint(empty)
    return replace(fitted, empty=empty, value_range=ranges, is_color=is_color)


def _white_points(fitted: Calibration, groups: _Groups) -> dict[Depth, int | None]:
    white_points: dict[Depth, int | None] = {}
    for kind in groups:
        alike = [other.white_points for other in groups if other.depth == kind.depth]
        shared = (white for white in kind.white_points if all(white in own for own in alike))
        white_points[kind.depth] = next(shared, None)
    if fitted.value_range is None:
        comparable = all(white_points.values())
    else:
        comparable = "8-bit" not in white_points or 1 < np.max(fitted.value_range) <= 255
    if not comparable:
        # Nothing says how these depths' values relate, so only the commonest depth stays.
        commonest, _ = _commonest(groups, lambda kind: kind.depth)
        white_points = {commonest: white_points[commonest]}
    if list(white_points.values()) == [255] and _are_counts(fitted, groups, *white_points):
        return dict.fromkeys(white_points)
    return white_points


def _are_counts(fitted: Calibration, groups: _Groups, depth: Depth) -> bool:
    greatest = [
        group.greatest
        for kind, group in groups.items()
        if (kind.depth, kind.bands) == (depth, fitted.band_count) and group.greatest is not None
    ]
    dimmest = np.max if fitted.is_color else np.min
    return bool(greatest) and dimmest(np.max(greatest, axis=0)) < _DARKEST_PICTURE


def _converts(fitted: Calibration, kind: _Kind) -> bool:
    """Whether an image of a depth that did not stay is plainly an 8-bit picture, among such."""
    among_pictures = fitted.value_range is None and all(fitted.white_points.values())
    return among_pictures and values.plain_white(kind.depth, kind.white_points) is not None


def _fills(groups: _Groups) -> tuple[float, ...]:
    known = [group.evidence for group in groups.values() if group.evidence]
    if not known:
        return fills.CANDIDATES
    evidence = functools.reduce(fills.Evidence.joined, known)
    seen = {
        value for value, bands in zip(fills.CANDIDATES, evidence.occurs, strict=True) if bands.any()
    }
    fills.warn(value for value in evidence.fills() if value in seen)
    return evidence.fills()


def _curves(fitted: Calibration, images: ImageSet, threads: int, pixels: int) -> list[Curve]:
    """One for each band, except that red, green and blue share theirs."""
    count = len(fitted.used or range(fitted.band_count or 0))
    share = SAMPLE / max(1, count / 4) / pixels
    owners = [0 if fitted.is_color and band < 3 else band for band in range(count)]

    def summarise(stack: Stack) -> list[tuple[int, Summary]]:
        chosen = fitted.choose(stack)
        prepared = Stack(chosen.pixels, chosen.valid)
        return [
            (owners[band % count], Summary.of(image.pixels[..., band], image.valid, share))
            for image in prepared
            if image.valid is None or image.valid.any()
            for band in range(prepared.layers)
        ]

    parts: dict[int, list[Summary]] = {owner: [] for owner in owners}
    for summaries in images.map(summarise, threads):
        for owner, summary in summaries:
            parts[owner].append(summary)
    curves = {owner: Summary.joined(own).curve() for owner, own in parts.items()}
    return [curves[owner] for owner in owners]
