"""A result's errors: the commonest confusions, and pictures of some misclassified images."""

import base64
import io
from collections import Counter
from dataclasses import dataclass

import numpy as np
import PIL.Image

from texloom._utils.arrays import Array
from texloom.errors import TexloomError
from texloom.experiment.results import Result

_MOST_SHOWN = 16
_SIDE = 128


@dataclass(frozen=True)
class Mistake:
    name: str
    truth: str
    predicted: str
    picture: str
    """As a data URL, like `example`."""
    example: str
    """An image of the predicted class."""


def confusions(result: Result) -> list[tuple[tuple[str, str], int]]:
    """Each pair of true and wrongly predicted class, with its count, the commonest first."""
    pairs = zip(result.truth.tolist(), result.predicted.tolist(), strict=True)
    return Counter(pair for pair in pairs if pair[0] != pair[1]).most_common()


def pictured(result: Result) -> list[Mistake]:
    """An image for each of the commonest confusions, then a second for each, and so on."""
    data, wrong = result.data, result.predicted != result.truth
    if data.load is None:
        return []
    rank = {pair: place for place, (pair, _) in enumerate(confusions(result))}
    answers = dict(zip(result.tested[wrong], result.predicted[wrong].tolist(), strict=True))
    turns: Counter[tuple[str, str]] = Counter()
    queue = []
    for sample, predicted in answers.items():
        pair = str(data.labels[sample]), predicted
        turns[pair] += 1
        queue.append((turns[pair], rank[pair], int(sample), pair))
    shown = []
    for _, _, sample, pair in sorted(queue)[:_MOST_SHOWN]:
        example = int(np.argmax(data.labels == pair[1]))
        try:
            pictures = thumbnail(data.load(sample)), thumbnail(data.load(example))
        except (TexloomError, OSError):
            # The file has gone since it was scored; predictions.csv still lists it.
            continue
        shown.append(Mistake(data.names[sample], *pair, *pictures))
    return shown


def thumbnail(pixels: Array) -> str:
    """The central square, of the first three bands or the first. Deep pixels are stretched."""
    side = min(pixels.shape[:2])
    top, left = ((length - side) // 2 for length in pixels.shape[:2])
    step = max(1, side // (4 * _SIDE))
    square = np.ma.atleast_3d(pixels[top : top + side : step, left : left + side : step])
    square = square[..., [0, 1, 2] if square.shape[2] >= 3 else [0, 0, 0]]
    if square.dtype != np.uint8:
        square = np.ma.masked_invalid(square.astype(float))
        low, high = np.percentile(square.compressed() if square.count() else 0, [0.5, 99.5])
        square = ((square - low) / (high - low or 1)).clip(0, 1) * 255
    picture = PIL.Image.fromarray(np.ma.filled(square, 255).astype(np.uint8))
    picture.thumbnail((_SIDE, _SIDE))
    picture.save(file := io.BytesIO(), "JPEG", quality=88)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
