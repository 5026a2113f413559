"""A map of where in an image the evidence for a class lies, from the model's view of its parts."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING

import numpy as np
import PIL.Image

from texloom._utils.arrays import Array
from texloom.errors import TexloomError
from texloom.evaluation.report import picture
from texloom.features import Boxes, Extractor
from texloom.images.boxes import Box
from texloom.images.thumbnail import preview

if TYPE_CHECKING:
    from texloom.models.model import Model

_WINDOWS = 8
"""Along each side."""

_FOR, _AGAINST = np.array([11, 98, 164]), np.array([224, 108, 0])
_TINY = 1e-300


def evidence_map(model: Model, pixels: Array, code: int, rival: int | None, side: int) -> str:
    """A data URL of the image in grey, with blue where windows favour the class `code` over `rival`
    (by default, over all others) and orange where they do not. Empty if they cannot be described.
    """
    height, width = pixels.shape[:2]
    least = min(height, width, max(model.descriptor.smallest, 16))
    size = max(least, min(min(height, width) // 3, *(model.window or (height,))))
    tops, lefts = (
        np.unique(np.linspace(0, n - size, _WINDOWS).astype(int)) for n in (height, width)
    )
    boxes = [Box(x, y, size, size) for y in tops.tolist() for x in lefts.tolist()]
    try:
        batches = list(Extractor.of(model.descriptor).describe([pixels], Boxes(boxes), warn=False))
    except TexloomError:
        return ""
    probabilities = model.pipeline.classify(np.vstack([batch.rows for batch in batches]))[1]
    others = (
        np.delete(probabilities, code, axis=1).sum(axis=1)
        if rival is None
        else probabilities[:, rival]
    )
    odds = np.log(probabilities[:, code] + _TINY) - np.log(others + _TINY)

    shown = PIL.Image.open(io.BytesIO(preview(pixels, side))).convert("L")
    down, across = np.linspace(0, height, shown.height), np.linspace(0, width, shown.width)
    total, weight = np.zeros((2, shown.height, shown.width))
    for box, value in zip((box for batch in batches for box in batch.boxes), odds, strict=True):
        bell = np.outer(_bell(down, box.y, size), _bell(across, box.x, size))
        total, weight = total + value * bell, weight + bell
    mean = total / np.maximum(weight, 1e-9)
    strength = 0.75 * np.abs(mean)[..., None] / max(2, np.abs(mean).max())
    gray = 110 + 0.55 * np.asarray(shown, float)[..., None]
    tint = np.where(mean[..., None] > 0, _FOR, _AGAINST) * gray / 180
    return picture((gray + strength * (tint - gray)).clip(0, 255).astype(np.uint8), side)


def _bell(positions: Array, start: int, size: int) -> Array:
    """A window's weight, which fades towards its edges."""
    return np.exp(-8 * ((positions - start) / size - 0.5) ** 2)
