"""The quarters of pieces of images, which show without labels how one texture varies."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from texloom._utils.arrays import Array, Floats
from texloom.features.extractor import Extractor
from texloom.images.boxes import tiles_of
from texloom.images.image_set import ImageSet

_PIECES = 384
_PIECE_SIDE = 256
_PIECE_BYTES = 1 << 19


def shares(count: int) -> dict[int, int]:
    """Which of so many images give pieces, and how many each gives."""
    chosen = np.random.default_rng(0).permutation(count)[:_PIECES].tolist()
    return dict.fromkeys(chosen, _PIECES // max(1, len(chosen)))


def pieces_of(pixels: Array, share: int, seed: int, side: int | None = None) -> list[Array]:
    """Copies of up to `share` tiles of an image, at most `side` across."""
    fitting = math.isqrt(_PIECE_BYTES // (pixels.nbytes // math.prod(pixels.shape[:2])))
    boxes = tiles_of(pixels.shape, min(side or fitting, fitting, _PIECE_SIDE), "shift")
    some = np.random.default_rng(seed).permutation(len(boxes))[:share] if boxes[1:] else [0]
    return [boxes[which].cut(pixels).copy() for which in some]


def describe(extractor: Extractor[Any], pieces: Iterable[Array], *, cache: bool) -> Floats:
    """Pieces × 4 × features, for the pieces whose quarters can all be described."""
    parts = [part for piece in pieces for part in _quartered(piece)]
    found = extractor.table(ImageSet(parts, on_error=lambda _: None), cache=cache, warn=False)
    rows = np.full((len(parts), found.rows.shape[1]), np.nan)
    rows[found.indices] = found.rows
    fours = rows.reshape(-1, 4, rows.shape[1])
    return fours[np.isfinite(fours).all(axis=(1, 2))]


def _quartered(piece: Array) -> list[Array]:
    height, width = (length // 2 for length in piece.shape[:2])
    top, bottom = piece[:height], piece[height : 2 * height]
    left, right = slice(width), slice(width, 2 * width)
    return [top[:, left], top[:, right], bottom[:, right], bottom[:, left]]
