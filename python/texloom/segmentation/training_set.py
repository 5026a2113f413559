"""From marked pixels to a network: their features, the fit, and its score on those held out."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from texloom._utils.arrays import Array, Integers
from texloom._utils.progress import Progress
from texloom.filters.base import FilterBank
from texloom.images.boxes import Box
from texloom.segmentation.brightness import UNCHANGED, Exposure, Lighting, measured_bands
from texloom.segmentation.feature_tiles import FeatureTile, tile_side
from texloom.segmentation.network import Alters, Examples, Network
from texloom.segmentation.strokes import PIECE, Marked
from texloom.segmentation.workspace import Workspace

_UNPAINTED, _UNPAINTED_TILES = 6000, 8
"""Pixels from all over the images and, of one large raster, the tiles that they are taken from."""

_PROBES, _MOST_LOST = 4, 0.15
"""A class is not smoothed if, in so many of its pieces, that loses this share of its pixels."""

_REFERENCE_IMAGES = 16
"""The first so many set the light that the others are brought to."""

_SCORED_SIDE, _SCORED_SQUARES = 256, 8
"""A fold is scored in up to so many squares for each class."""


@dataclasses.dataclass(frozen=True, eq=False)
class TrainingSet:
    workspace: Workspace
    bank: FilterBank
    exposures: dict[int, Exposure]
    marked: Marked
    classes: Array
    examples: Examples
    """A row for each of `marked`."""
    unpainted: Array
    unpainted_images: Integers
    steps: Integers

    @classmethod
    def gather(
        cls,
        workspace: Workspace,
        bank: FilterBank,
        exposures: dict[int, Exposure],
        marked: Marked,
        progress: Progress,
    ) -> Self:
        """Marked pixels that have no data are left out."""
        kept, rows, unpainted, origins = [], [], [], []
        for done, (image, exposure) in enumerate(exposures.items()):
            progress("describing", done, len(exposures))
            own = np.flatnonzero(marked.images == image)
            others = _scattered(workspace, image, max(16, _UNPAINTED // len(exposures)))
            points = np.concatenate([marked.points[own], others])
            for tile, indices in workspace.by_tile(image, points):
                features = workspace.features(image, bank, tile, exposure)
                indices = indices[features.has_data(points[indices])]
                found, painted = features.rows(points[indices]), np.sum(indices < len(own))
                kept.append(own[indices[:painted]])
                rows.append(found[:painted])
                unpainted.append(found[painted:])
                origins.append(np.full(len(found) - painted, image))
        marked, table = marked.take(np.concatenate(kept)), np.concatenate(rows)
        classes, codes = np.unique(marked.labels, return_inverse=True)
        pieces = marked.squares(PIECE) * len(classes) + codes if len(codes) else codes
        examples = Examples(
            table, codes, pieces, marked.weights * marked.stands_for, marked.images, marked.points
        )
        if sum(map(len, unpainted)) < 16:
            unpainted, origins = [table], [marked.images]
        rest = np.concatenate(unpainted), np.concatenate(origins)
        return cls(workspace, bank, exposures, marked, classes, examples, *rest, features.steps)

    def fit(self, chosen: Array | None = None) -> tuple[Network, list[int]]:
        """On the chosen examples, and on their images alone. Also gives the fine classes."""
        examples, unpainted = self.examples, self.unpainted
        if chosen is not None:
            examples = examples.take(chosen)
            seen = np.isin(self.unpainted_images, self.marked.images[chosen])
            unpainted = unpainted[seen] if seen.any() else examples.rows
        network = Network.fit(examples, unpainted, self.steps, len(self.classes), self.bank)
        indices = np.arange(len(self.examples.codes))
        return network, self._fine(network, indices if chosen is None else indices[chosen])

    def in_other_light(self) -> Array:
        """Rows from all over the images, with the small changes of light that do no harm."""
        marked = self.examples.rows[:: 1 + 4 * len(self.examples.rows) // len(self.unpainted)]
        rows = np.concatenate([self.unpainted, marked])
        if not isinstance(self.bank, Alters):
            return rows
        changes = np.random.default_rng(0).standard_normal((2, len(rows), 1), np.float32)
        return self.bank.relit(rows, *np.exp(0.1 * changes))

    def confusion(self, network: Network, fine: Sequence[int], indices: Integers) -> Array:
        """Of the marked pixels that the examples at these indices stand for."""
        counts, codes = np.zeros((len(self.classes),) * 2), self.examples.codes
        squares = self.marked.squares(_SCORED_SIDE)
        some = self._in_few(indices, squares, _SCORED_SQUARES)
        for features, box, own, at in self._crops(some, squares):
            found = features.classify(network, fine, box)[0][*at]
            np.add.at(counts, (codes[own], found), self.marked.stands_for[own])
        totals = np.bincount(codes[indices], self.marked.stands_for[indices], len(counts))
        return np.asarray(counts * (totals / np.maximum(counts.sum(axis=1), 1))[:, None])

    def _fine(self, network: Network, indices: Integers) -> list[int]:
        codes, squares = self.examples.codes, self.marked.squares(PIECE)
        right = np.zeros((2, len(self.classes)))
        for features, box, own, at in self._crops(self._in_few(indices, squares, _PROBES), squares):
            covered, planes = features.probabilities(network, box)
            inside = planes[:, *box.within(covered).slices]
            raw = inside[:, *at].argmax(axis=0)
            features.smooth(covered, planes)
            for counts, found in zip(right, (raw, inside[:, *at].argmax(axis=0)), strict=True):
                counts += np.bincount(codes[own], found == codes[own], len(counts))
        return np.flatnonzero(right[1] < (1 - _MOST_LOST) * right[0]).tolist()

    def _in_few(self, indices: Integers, squares: Integers, most: int) -> Integers:
        """Of each class, the indices in at most so many squares."""
        random, codes, kept = np.random.default_rng(0), self.examples.codes[indices], []
        for own in (indices[codes == code] for code in np.unique(codes)):
            chosen = random.permutation(np.unique(squares[own]))[:most]
            kept.append(own[np.isin(squares[own], chosen)])
        return np.concatenate(kept)

    def _crops(
        self, indices: Integers, squares: Integers
    ) -> Iterator[tuple[FeatureTile, Box, Integers, Integers]]:
        """For each square: the box round its examples, their indices, and where they lie in it."""
        images, points = self.marked.images, self.marked.points
        for image in np.unique(images[indices]).tolist():
            of_image = indices[images[indices] == image]
            for tile, inside in self.workspace.by_tile(image, points[of_image]):
                features = self.workspace.features(image, self.bank, tile, self.exposures[image])
                of_tile = of_image[inside]
                for own in (of_tile[squares[of_tile] == k] for k in np.unique(squares[of_tile])):
                    (top, left), (bottom, right) = points[own].min(0), points[own].max(0) + 1
                    box = Box.spanning(top, bottom, left, right)
                    yield features, box, own, (points[own] - [top, left]).T


def common_light(
    workspace: Workspace, bank: FilterBank, marked: Marked
) -> tuple[Lighting, dict[int, Exposure]]:
    """Bring the marked images to the light of the first ones, where their strokes agree to it."""
    exposures = dict.fromkeys(np.unique(marked.images).tolist(), UNCHANGED)
    first = workspace.raster(min(exposures))
    blocks: list[Array] = []
    known: dict[object, float] = {}
    lighting = Lighting.of(blocks, first)
    for image in [own for own in exposures if lighting.suits(workspace.raster(own))]:
        exposure = lighting.match(workspace.blocks(image, bank))
        if exposure != UNCHANGED or (len(exposures) > 1 and len(blocks) < _REFERENCE_IMAGES):
            means = _class_brightness(workspace, bank, marked.take(marked.images == image))
            own, wanted = np.reshape([(means[k], known[k]) for k in means if k in known], (-1, 2)).T
            after = np.abs(own * exposure.gain + exposure.offset - wanted).sum()
            exposure = exposure if after < np.abs(own - wanted).sum() / 2 else UNCHANGED
            known = {k: mean * exposure.gain + exposure.offset for k, mean in means.items()} | known
        exposures[image] = exposure
        blocks.append(exposure.of_blocks(workspace.blocks(image, bank)))
        if len(blocks) <= _REFERENCE_IMAGES:
            lighting = Lighting.of(blocks, first)
    return Lighting.of(blocks, first), exposures


def _class_brightness(
    workspace: Workspace, bank: FilterBank, marked: Marked
) -> dict[object, float]:
    """The median, for each class, of the mean of one image's bands at its marked pixels."""
    image, values = int(marked.images[0]), np.empty(len(marked.points))
    for tile, indices in workspace.by_tile(image, marked.points):
        pixels = workspace.raster(image).read(tile)[*(marked.points[indices] - [tile.y, tile.x]).T]
        values[indices] = measured_bands(pixels[None], bank).mean(axis=0)[0]
    labels, values = marked.labels[np.isfinite(values)], values[np.isfinite(values)]
    return {own: float(np.median(values[labels == own])) for own in np.unique(labels).tolist()}


def _scattered(workspace: Workspace, image: int, count: int) -> Integers:
    """Points from all over an image, in reading order."""
    raster, random = workspace.raster(image), np.random.default_rng(0)
    side = tile_side(raster)
    tiles = (-(-np.array(raster.shape) // side)).prod()
    points = random.integers(
        0, raster.shape, (count * max(1, min(200, tiles // _UNPAINTED_TILES)), 2)
    )
    keys = points // side @ [raster.shape[1], 1]
    points = points[np.isin(keys, random.permutation(np.unique(keys))[:_UNPAINTED_TILES])]
    return points[np.lexsort(points.T[::-1])]
