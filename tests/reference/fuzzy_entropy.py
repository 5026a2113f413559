"""Fuzzy metric entropy in numpy, from the definition."""

import numpy as np
from scipy.special import entr

LEVELS = np.arange(256.0)


def memberships(centres):
    """Clusters × levels."""
    closeness = 1 / ((LEVELS - centres[:, None]) ** 2 + 1e-9)
    return closeness / closeness.sum(axis=0)


def c_means(levels, clusters):
    counts = np.bincount(levels.ravel(), minlength=256)
    mean = counts @ LEVELS / levels.size
    deviation = np.sqrt(counts @ (LEVELS - mean) ** 2 / levels.size)
    centres = mean + deviation * np.sqrt(3) * (2 * np.arange(clusters) + 1 - clusters) / clusters
    for _ in range(1000):
        weights = counts * memberships(centres) ** 2
        previous, centres = centres, weights @ LEVELS / weights.sum(axis=1)
        if np.abs(centres - previous).max() < 1e-6:
            break
    return np.sort(centres)


def runs(array, length):
    """The rows cut into runs, as length × runs: numpy reduces fastest over the first axis."""
    height, width = array.shape
    cut = array[:, : width - width % length].reshape(height, -1, length)
    return np.ascontiguousarray(cut.transpose(2, 0, 1)).reshape(length, -1)


def graded_runs(gray, valid, clusters, length):
    """The memberships along the runs of each cluster's rows, then of its columns."""
    lines = [runs(gray, length), runs(gray.T, length)]
    if valid is not None:
        whole = [runs(mask, length).all(axis=0) for mask in (valid, valid.T)]
        lines = [line[:, kept] for line, kept in zip(lines, whole, strict=True)]
    grades = memberships(c_means(gray if valid is None else gray[valid], clusters))
    return (grade.take(line) for grade in grades for line in lines)


def fuzziness(grades):
    return (entr(grades) + entr(1 - grades)).mean(axis=-1)


def curves(gray, valid=None, clusters=2, length=12):
    graded = graded_runs(gray, valid, clusters, length)
    return np.diff([fuzziness(np.minimum.accumulate(grades)) for grades in graded])


def describe(gray, valid=None, clusters=2, length=12, tail=10):
    """The mean of the last differences telescopes, so two entropies of each curve suffice."""
    row = []
    for grades in graded_runs(gray, valid, clusters, length):
        early = grades[:-tail].min(axis=0)
        late = np.minimum(early, grades[-tail:].min(axis=0))
        row.append((fuzziness(late) - fuzziness(early)) / tail)
    return np.array(row)
