"""The small network that classifies pixels, and its training.

Strokes give thousands of pixels but only a few dozen independent examples, and none on a border.
Training makes up for that: it weighs each feature by how well it tells whole strokes apart, alters
the examples, and learns from the pixels that were not painted.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from texloom._utils.arrays import Array, Integers

UNITS = 48
_STEPS, _BATCH, _POOL = 240, 192, 64
"""The altered examples are made once, as `_POOL` batches."""

_RATE, _DECAY = 0.02, 2e-3
_NOISE, _COARSE_NOISE = 0.4, 0.15
"""In deviations: of every feature, and more for each level above the third."""

_BRIGHTNESS = _CONTRAST = 0.15
"""The deviations of their logarithms."""

_AT_BORDERS, _BORDER_DISTANCE = 0.8, 12
"""The share of examples that are moved to a border, and their mean distance from it in pixels."""

_APART, _LEAST_APART = 8, 32
"""A feature's values are independent this many of its steps apart, but at least so many pixels."""

_CHANCE = 3
"""Times the variance that chance gives the class means: a feature must exceed that."""

_SURE, _SUREST = 0.8, 0.2
"""An unpainted pixel becomes an example at this probability, or in this share of its class."""


@runtime_checkable
class Alters(Protocol):
    """A filter bank that can say how its features would change, as `TexturePyramid` can."""

    def relit(self, rows: Array, brightness: Array, contrast: Array) -> Array: ...

    def mixed(self, rows: Array, others: Array, shares: Array) -> Array: ...


class Examples(NamedTuple):
    """The features of painted pixels."""

    rows: Array
    codes: Integers
    pieces: Integers
    """Pixels of one class that lie close together share a number."""
    weights: Array
    images: Integers
    points: Integers

    def take(self, chosen: Array) -> "Examples":
        return Examples(*(column[chosen] for column in self))


@dataclass(frozen=True, eq=False)
class Network:
    """Each layer has a row for each of its outputs: a weight for each input, and then the bias."""

    hidden: Array
    output: Array

    @classmethod
    def fit(
        cls, examples: Examples, unpainted: Array, steps: Array, classes: int, bank: object
    ) -> Self:
        """`unpainted` are rows from all over the images, and `steps` the features' resolutions."""
        random = np.random.default_rng(0)
        centre = unpainted.mean(axis=0)
        deviation = np.sqrt((unpainted.var(axis=0) + examples.rows.var(axis=0)) / 2)
        scale = relevance(examples, unpainted.var(axis=0), steps) / np.maximum(
            deviation, 1e-4 * np.abs(centre) + 1e-4
        )
        rows, codes = _altered(examples, steps, bank, random)
        pool = random.permutation(np.resize(np.arange(len(unpainted)), max(len(unpainted), 1024)))
        rows, others = ((part - centre) * scale for part in (rows, unpainted[pool]))
        noise = _NOISE + _COARSE_NOISE * np.log2(steps / 4).clip(0)
        first, bias, second, last = _descend(rows, codes, others, noise, classes, random)

        # Classes were drawn equally often. Their real shares are those that the images bear out.
        odds = _softmax(np.maximum(others @ first + bias, 0) @ second + last)
        shares: Array = np.full(classes, 1 / classes, np.float32)
        for _ in range(8):
            shares = 0.98 * shares * (odds.T @ (1 / (odds @ shares))) / len(odds) + 0.02 / classes
        first = first * scale[:, None]
        hidden = np.column_stack([first.T, bias - centre @ first])
        output = np.column_stack([second.T, last + np.log(shares)])
        return cls(*(np.ascontiguousarray(layer, np.float32) for layer in (hidden, output)))


def relevance(examples: Examples, overall: Array, steps: Array) -> Array:
    """From 0 to 1: the share of a feature's variance between pieces that the classes explain.

    `overall` is its variance over the whole images.
    """
    order = np.argsort(examples.pieces, kind="stable")
    _, starts, sizes = np.unique(examples.pieces[order], return_index=True, return_counts=True)
    pieces = np.add.reduceat(examples.rows[order], starts) / sizes[:, None]
    present, codes = np.unique(examples.codes[order[starts]], return_inverse=True)
    weights, classes = np.sqrt(sizes), present[-1] + 1
    means = np.stack(
        [np.average(pieces[codes == k], 0, weights[codes == k]) for k in range(len(present))]
    )
    within = np.average((pieces - means[codes]) ** 2, 0, weights)
    within *= len(pieces) / max(1, len(pieces) - len(present))
    # A few pieces may agree by luck, so the variance of their pixels, and what the classes leave
    # unexplained in the whole images, count for a part of one more.
    pixels = examples.rows[order] - np.repeat(means[codes].astype(np.float32), sizes, axis=0)
    between = means.var(axis=0)
    unexplained = np.maximum(overall - between, 0) + (pixels**2).mean(axis=0)
    within += unexplained * len(present) / len(pieces) / 4
    # Class means differ by chance too, the more so the fewer independent places a class has.
    chance = np.zeros(len(steps))
    for step in np.unique(steps):
        down, across = examples.points.T // max(_LEAST_APART, _APART * step)
        squares = (examples.images * (down.max() + 1) + down) * (across.max() + 1) + across
        counts = np.bincount(np.unique(squares * classes + examples.codes) % classes)
        chance[steps == step] = np.mean(1 / counts[present])
    between = np.maximum(between - _CHANCE * chance * within, between / 20)
    explained = between / (between + within + 1e-8)
    best = max(np.quantile(explained, 0.9), explained.max() / 2, 1e-6)
    return np.minimum(explained / best, 1).astype(np.float32)


def _altered(
    examples: Examples, steps: Array, bank: object, random: np.random.Generator
) -> tuple[Array, Integers]:
    """Examples of each class equally often, in other light, and some as if near another class."""
    count = _POOL * _BATCH
    chances = examples.weights / np.bincount(examples.codes, examples.weights)[examples.codes]
    own, beside = random.choice(len(chances), (2, count), p=chances / chances.sum())
    rows, near = examples.rows[own], np.flatnonzero(random.random(count) < _AT_BORDERS)
    # A feature takes in as much of the other side as its filter reaches over the border.
    distances = random.exponential(_BORDER_DISTANCE, (len(near), 1)).astype(np.float32)
    shares = 0.5 - 0.5 * np.tanh(distances * (0.9 / steps).astype(np.float32))
    if not isinstance(bank, Alters):
        rows[near] += shares * (examples.rows[beside[near]] - rows[near])
    else:
        rows[near] = bank.mixed(rows[near], examples.rows[beside[near]], shares)
        gain, contrast = random.standard_normal((2, count, 1), np.float32)
        gain *= _BRIGHTNESS
        rows = bank.relit(rows, np.exp(gain), np.exp(gain + _CONTRAST * contrast))
    return rows, examples.codes[own]


def _descend(
    rows: Array,
    codes: Integers,
    others: Array,
    noise: Array,
    classes: int,
    random: np.random.Generator,
) -> list[Array]:
    """Adam on the cross-entropy. Gives the first layer's weights and biases, then the second's."""
    width = rows.shape[1]
    shapes = [(width, UNITS), (UNITS,), (UNITS, classes), (classes,)]
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    values, gradient, decay, mean, square = np.zeros((5, ends[-1]), np.float32)

    def layers(flat: Array) -> list[Array]:
        return list(map(np.reshape, np.split(flat, ends[:-1]), shapes))

    (first, bias, second, last), slopes = layers(values), layers(gradient)
    first[:] = random.normal(0, 0.5 / width**0.5, first.shape)
    second[:] = random.normal(0, 1 / UNITS**0.5, second.shape)
    layers(decay)[0][:] = layers(decay)[2][:] = _DECAY
    noises = random.standard_normal((1024 + 2 * _BATCH, width), np.float32)
    noises *= noise.astype(np.float32)

    for step in range(_STEPS):
        start, at = step % _POOL * _BATCH, random.integers(1024)
        batch = rows[start : start + _BATCH] + noises[at : at + _BATCH]
        wanted = codes[start : start + _BATCH]
        if 3 * step > _STEPS:
            start = int(random.integers(len(others) - _BATCH))
            some = others[start : start + _BATCH]
            guesses = _softmax(np.maximum(some @ first + bias, 0) @ second + last)
            sure = _surest(guesses)
            some = some + 1.2 * noises[at + _BATCH : at + 2 * _BATCH]
            batch = np.concatenate([batch, some[sure]])
            wanted = np.concatenate([wanted, guesses.argmax(axis=1)[sure]])
        active = np.maximum(batch @ first + bias, 0)
        errors = _softmax(active @ second + last)
        errors[np.arange(len(wanted)), wanted] -= 1
        errors /= _BATCH
        back = (errors @ second.T) * (active > 0)
        slopes[0][:], slopes[1][:] = batch.T @ back, back.sum(axis=0)
        slopes[2][:], slopes[3][:] = active.T @ errors, errors.sum(axis=0)
        gradient += decay * values
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        rate = _RATE * min(1, 2 - 2 * step / _STEPS)
        rate *= (1 - 0.99 ** (step + 1)) ** 0.5 / (1 - 0.9 ** (step + 1))
        values -= rate * mean / (np.sqrt(square) + 1e-8)
        # Unused weights would decay into subnormal numbers, which are very slow.
        values[np.abs(values) < 1e-10] = 0
    return [first, bias, second, last]


def _surest(guesses: Array) -> Array:
    """Those that are sure, or among the surest of their class.

    A threshold alone would feed a distinct class more examples than two that are alike, until it
    had taken their pixels.
    """
    codes, chances = guesses.argmax(axis=1), guesses.max(axis=1)
    ranks = np.lexsort((-chances, codes)).argsort()
    sizes = np.bincount(codes)
    return np.asarray(
        (chances > _SURE) | (ranks - (sizes.cumsum() - sizes)[codes] < _SUREST * sizes[codes])
    )


def _softmax(scores: Array) -> Array:
    # With the classes first, NumPy's loops run along the rows, which are many more.
    odds = np.ascontiguousarray(scores.T)
    odds = np.exp(np.maximum(odds - odds.max(axis=0), -20))
    return np.asarray(odds / odds.sum(axis=0)).T
