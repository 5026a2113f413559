"""Whether results differ by more than chance. Every test is paired and two-sided."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import stats

from texloom._utils.arrays import Array, Floats, Integers
from texloom.experiment.results import Result, Results

LEVEL = 0.05

_EVERY_PAIR = 6
"""Of more entrants than this, only the best is compared with the others."""

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One test. `first` scored no worse than `second`, by `difference` on average."""

    test: str
    pairing: str
    dataset: str | None
    """`None` for a test across data sets."""
    first: str
    second: str
    difference: float
    pairs: int
    p_value: float
    p_holm: float
    """Corrected among the comparisons of the same test, pairing and data set."""


def compare(results: Results) -> list[Comparison]:
    """The tests that the design of a run allows."""
    found = []
    for data in results.datasets:
        scored = [result for result in results.of(data) if result.score is not None]
        if len(scored) > 1:
            found += _on_the_same_splits(scored) + _along_grids(scored)
    return found + _across_datasets(results)


def wilcoxon(differences: Floats) -> float:
    """The signed-rank test, with zeros dropped. Up to 50 pairs it is exact, under ties too."""
    # Scores that are equal as fractions must tie, whatever the rounding of their difference.
    rounded = np.round(differences, 12)
    nonzero = rounded[rounded != 0]
    if len(nonzero) > 50:
        return float(stats.wilcoxon(nonzero).pvalue)
    return _sign_flips(2 * stats.rankdata(np.abs(nonzero)) * np.sign(nonzero))


def mcnemar(differences: Floats, groups: Integers) -> float:
    """McNemar's exact test, on differences of -1, 0 or 1. A group changes sides as one."""
    return _sign_flips(np.bincount(groups, differences))


def corrected_t(differences: Floats, test_over_train: float) -> float:
    """Nadeau and Bengio's resampled t-test, whose variance allows for overlapping training sets."""
    count, mean = len(differences), differences.mean()
    variance = differences.var(ddof=1) * (1 / count + test_over_train)
    if variance < 1e-24:
        # Equal differences leave t undefined; their signs are all the evidence that there is.
        return wilcoxon(differences)
    return float(2 * stats.t.sf(abs(mean) / math.sqrt(variance), count - 1))


def holm(p_values: Sequence[float], tests: int) -> Floats:
    """Holm's step-down correction, for p-values that are some of a number of `tests`."""
    order = np.argsort(p_values)
    steps = np.asarray(p_values)[order] * (tests - np.arange(len(order)))
    return np.minimum(np.maximum.accumulate(steps), 1)[order.argsort()]


def _sign_flips(values: Array) -> float:
    """The chance that whole numbers, given random signs, add up to as much as these, either way."""
    sizes, counts = np.unique(np.abs(values[values != 0]).astype(int), return_counts=True)
    chances = np.ones(1)
    for size, count in zip(sizes, counts, strict=True):
        spread = np.zeros(size * count + 1)
        spread[::size] = stats.binom.pmf(np.arange(count + 1), count, 0.5)
        chances = np.convolve(chances, spread)
    lesser = int(min(values[values > 0].sum(), -values[values < 0].sum()))
    return float(min(1, 2 * chances[: lesser + 1].sum()))


def _on_the_same_splits(scored: list[Result]) -> list[Comparison]:
    data, folds = scored[0].data, scored[0].folds
    test: Callable[[Floats], float]
    if folds[-1].repeat > folds[0].repeat:
        ratio = sum(len(fold.test) for fold in folds) / sum(fold.train_size for fold in folds)
        name, pairing, measure = "corrected resampled t-test", "split", Result.by_fold
        test = lambda differences: corrected_t(differences, ratio)  # noqa: E731
    elif scored[0].classifier is None:
        name, pairing, measure, test = "Wilcoxon", "class", Result.by_class, wilcoxon
    else:
        groups = data.groups[scored[0].tested]
        pairing = "image" if len(np.unique(groups)) == len(groups) else "image, groups kept whole"
        name, measure = "McNemar", Result.outcomes
        test = lambda differences: mcnemar(differences, groups)  # noqa: E731
    entrants = {result.label: {data.name: measure(result)} for result in scored}
    return _tested(name, pairing, data.name, entrants, test)


def _along_grids(scored: list[Result]) -> list[Comparison]:
    """Families, paired by their grid values. If many, those that differ in one component alone."""
    grids: dict[tuple[str, ...], dict[str, dict[str, float]]] = defaultdict(dict)
    parts = {result.family: [s.family for s in result.settings.values()] for result in scored}
    for result in scored:
        if axes := tuple(sorted(result.grid)):
            point = repr([result.grid[axis] for axis in axes])
            grids[axes].setdefault(result.family, {})[point] = result.score or 0.0
    found = []
    for axes, families in grids.items():
        pairs = list(itertools.combinations(families, 2))
        if len(families) > _EVERY_PAIR:
            pairs = [(a, b) for a, b in pairs if sum(map(str.__ne__, parts[a], parts[b])) == 1]
        pairing = " and ".join(axis.partition(".")[2] for axis in axes)
        found += _tested("Wilcoxon", pairing, scored[0].data.name, families, wilcoxon, pairs)
    return found


def _across_datasets(results: Results) -> list[Comparison]:
    entrants: dict[str, dict[int, float]] = defaultdict(dict)
    for result in results.results:
        if result.score is not None:
            entrants[result.label][id(result.data)] = result.score
    several = {label: scored for label, scored in entrants.items() if len(scored) > 1}
    return _tested("Wilcoxon", "data set", None, several, wilcoxon)


def _tested(
    name: str,
    pairing: str,
    dataset: str | None,
    entrants: Mapping[str, Mapping[T, float | Floats]],
    test: Callable[[Floats], float],
    pairs: list[tuple[str, str]] | None = None,
) -> list[Comparison]:
    """Compare entrants on the keys that both have."""
    unlisted = 0
    if pairs is None:
        ranked = sorted(entrants, key=lambda label: -np.mean(list(entrants[label].values())))
        # The best is picked by its scores, so the correction counts the pairs passed over too.
        listed = len(ranked) - 1 if len(ranked) > _EVERY_PAIR else math.comb(len(ranked), 2)
        pairs = list(itertools.islice(itertools.combinations(ranked, 2), listed))
        unlisted = math.comb(len(ranked), 2) - listed
    rows = []
    for first, second in pairs:
        a, b = entrants[first], entrants[second]
        differences = np.ravel([a[key] - b[key] for key in a if key in b])
        if len(differences) > 1:
            order = (first, second) if differences.mean() >= 0 else (second, first)
            rows.append((*order, abs(differences.mean()), len(differences), test(differences)))
    corrected = holm([row[-1] for row in rows], len(rows) + unlisted)
    return [
        Comparison(
            test=name,
            pairing=pairing,
            dataset=dataset,
            first=first,
            second=second,
            difference=float(difference),
            pairs=count,
            p_value=p_value,
            p_holm=float(p_holm),
        )
        for (first, second, difference, count, p_value), p_holm in zip(rows, corrected, strict=True)
    ]
