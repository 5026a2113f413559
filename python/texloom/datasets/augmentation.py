"""Altered copies of training images, from which a classifier learns what to ignore."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from texloom._utils.arrays import Array, Floats, Integers
from texloom._utils.progress import Progress, silent
from texloom.datasets.alterations import ALTERATIONS, alter
from texloom.errors import ImageError, TexloomError
from texloom.features import Extractor
from texloom.features.cache import open_cache
from texloom.images.image_set import ImageSet
from texloom.images.raw_values import RawValues
from texloom.images.stack import Image, Stack
from texloom.parallel.ordered import in_order

if TYPE_CHECKING:
    from texloom.descriptors.base import Descriptor

MOST_COPIES = 1800

_COPIES_AN_IMAGE = 3.25

_FEW_PIXELS, _MANY_PIXELS = 12_000_000, 80_000_000
"""In all the copies. A small set gets more, up to the first. Past the second an image gets one."""

_WIDE, _FEW_ROWS = 1500, 600
"""Fitting a table wider than this takes the cube of its rows, so copies may add only half."""

_PROBES = 3


@dataclass(frozen=True)
class Augmentation:
    """The kinds of alteration that were asked for."""

    kinds: tuple[str, ...] = tuple(ALTERATIONS)
    is_automatic: bool = True
    """Whether the kinds that do not suit the images or the descriptor are left out."""

    @classmethod
    def of(cls, given: "str | bool | Sequence[str] | None") -> Self:
        """From "auto", "none", some kinds ("focus,noise") or all but some ("no-scale,no-turn")."""
        if given is None or isinstance(given, bool):
            given = "auto" if given else "none"
        parts = [given] if isinstance(given, str) or not isinstance(given, Sequence) else given
        words = [word.strip() for part in parts for word in str(part).split(",")]
        if words in (["auto"], ["none"], []):
            return cls() if words == ["auto"] else cls(())
        named = {word.removeprefix("no-").replace("color", "colour") for word in words}
        negated = {word.startswith("no-") for word in words}
        if len(negated) > 1 or not named <= ALTERATIONS.keys():
            raise TexloomError(
                f"augment={','.join(words)}: give auto, none, the kinds to use (focus,noise) or "
                f"those to leave out (no-scale,no-turn). The kinds are {', '.join(ALTERATIONS)}"
            )
        (excludes,) = negated
        return cls(tuple(kind for kind in ALTERATIONS if (kind in named) != excludes), excludes)

    def suited(self, extractor: "Extractor[Descriptor]", probes: Iterable[Image]) -> list[str]:
        """The kinds to use on images like `probes`, which the extractor has prepared."""
        calibration, layers = extractor.calibration, extractor.calibration.layer_names() or []
        is_rgb = layers == ["red", "green", "blue"]
        is_light = calibration.color_space == "rgb" or calibration.gray
        possible = {
            "exposure": is_light,
            "colour": is_rgb,
            "jpeg": is_rgb or len(layers) == 1,
        }
        if isinstance(calibration, RawValues):
            possible = dict.fromkeys(ALTERATIONS, False)
        kinds = [kind for kind in self.kinds if possible.get(kind, True)]
        if not self.is_automatic:
            if unsuited := [kind for kind in self.kinds if kind not in kinds]:
                raise TexloomError(
                    f"augment={unsuited[0]} cannot alter these images as the descriptor reads them "
                    f"({', '.join(layers[:6])}); leave it out"
                )
            return kinds
        # Nobody keeps measurements as JPEG.
        unwanted = set() if calibration.value_range is None else {"jpeg"}
        # A crop may lose the few spots that make an image's class.
        if any(curve.has_structures for curve in calibration.curves or ()):
            unwanted |= {"framing", "scale"}
        if "turn" in kinds and _sees_direction(extractor, list(probes)):
            unwanted.add("turn")
        return [kind for kind in kinds if kind not in unwanted]


NO_AUGMENTATION = Augmentation(())


@dataclass(frozen=True, eq=False)
class Copies:
    """The features of altered copies. Each has had one kind of alteration."""

    rows: Floats
    sources: Integers
    """The row, in the table of the unaltered images, that each is a copy of."""
    kinds: Array
    strengths: Mapping[str, float] = field(default_factory=dict)
    """How much of each kind's variance a classifier is to expect; all of it, by default."""

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, own: Array) -> Self:
        """Some of the copies, by their own indices or a mask."""
        return replace(self, rows=self.rows[own], sources=self.sources[own], kinds=self.kinds[own])

    def take(self, indices: Integers) -> Self:
        """The copies of these rows, with `sources` as they were."""
        return self.at(np.isin(self.sources, indices))

    def within(self, indices: Integers) -> Self:
        """The copies of these rows, with `sources` that count in `indices`."""
        taken, order = self.take(indices), np.argsort(indices)
        return replace(taken, sources=order[np.searchsorted(indices[order], taken.sources)])

    def variations(self, originals: Floats) -> Floats:
        """How each differs from its source, scaled so that the outer products of these rows sum to
        the covariance that the alterations add to a class."""
        kinds, codes, counts = np.unique(self.kinds, return_inverse=True, return_counts=True)
        shares = np.array([self.strengths.get(kind, 1.0) for kind in kinds.tolist()]) / counts
        return (self.rows - originals[self.sources]) * np.sqrt(shares)[codes, None]


def describe_copies(
    extractor: "Extractor[Descriptor]",
    images: ImageSet,
    indices: Sequence[int] | Integers,
    augmentation: Augmentation,
    *,
    pixels: int,
    most: int = MOST_COPIES,
    cache: bool = False,
    progress: Progress = silent,
) -> Copies | None:
    """Make and describe seeded copies of some images, or give `None` if there are none to make.

    `indices` are the images of a table's rows, and `pixels` is how many a typical one has. A copy
    that the descriptor refuses, as too small for instance, is passed over.
    """
    if not augmentation.kinds:
        return None

    def prepared(source: int) -> Image:
        return extractor.prepare(Stack.of(images.load_source(int(indices[source])))).image(0)

    order = np.random.default_rng(0).permutation(len(indices))
    kinds = augmentation.suited(extractor, map(prepared, order[:_PROBES]))
    # Crops are the cheapest to describe, and differ in the most ways.
    kinds += ["framing"] * 2 * ("framing" in kinds)
    wanted = max(int(_COPIES_AN_IMAGE * len(order)), _FEW_PIXELS // pixels)
    count = min(most, len(kinds) * len(order), wanted, max(len(order), _MANY_PIXELS // pixels))
    if len(extractor.names) > _WIDE:
        count = min(count, max(len(order) // 2, _FEW_ROWS - len(order)))
    if not count:
        return None
    sources, altered = _dealt(kinds, order, count)

    def copies_of(numbers: Integers) -> list[Stack]:
        try:
            image = prepared(sources[numbers[0]])
        except ImageError:  # Its file has changed since it was described.
            return []
        made = (alter(image, altered[n], np.random.default_rng(n)).stack() for n in numbers)
        return [replace(stack, indices=(n,)) for n, stack in zip(numbers, made, strict=True)]

    def described(stacks: Iterator[Stack]) -> Floats:
        rows = np.full((count, len(extractor.names)), np.nan)
        with open_cache(extractor.descriptor) if cache else nullcontext() as opened:
            for batch in extractor.measure(stacks, opened, are_crops=True):
                rows[batch.indices] = batch.rows
                progress("augmenting", batch.indices[-1] + 1, count)
        return rows

    jobs = np.split(np.arange(count), np.flatnonzero(np.diff(sources)) + 1)
    with in_order(copies_of, jobs, extractor.descriptor.threads) as made:
        rows = described(stack for stacks in made for stack in stacks)
    kept = np.isfinite(rows).all(axis=1)
    return Copies(rows[kept], sources[kept], altered[kept]) if kept.any() else None


def _dealt(kinds: Sequence[str], order: Integers, count: int) -> tuple[Integers, Array]:
    """Each copy's source and kind, sorted by source.

    Kinds go round the images in `order`, and each image starts at another.
    """
    turns, positions = np.divmod(np.arange(count), len(order))
    sources, altered = order[positions], np.array(kinds)[(positions + turns) % len(kinds)]
    by_source = np.argsort(sources, kind="stable")
    return sources[by_source], altered[by_source]


def _sees_direction(extractor: "Extractor[Descriptor]", probes: Sequence[Image]) -> bool:
    """Whether a quarter turn changes the features, which holds for a plugin without its saying."""

    def is_changed(image: Image) -> bool:
        valid = None if image.valid is None else np.rot90(image.valid).copy()
        pair = [image.stack(), Image(np.rot90(image.pixels).copy(), valid).stack()]
        rows = [row for batch in extractor.measure(pair, are_crops=True) for row in batch.rows]
        return len(rows) < 2 or not np.allclose(rows[0], rows[1], rtol=1e-3, atol=1e-6)

    return 2 * sum(map(is_changed, probes)) > len(probes)
