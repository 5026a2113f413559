"""How much of each alteration a classifier should expect, chosen by validation.

Expecting more helps on new specimens and other days, but costs accuracy where classes are close,
or where colour or sharpness is what tells them apart.
"""

from dataclasses import replace

import numpy as np

from texloom._utils.arrays import Floats, Integers
from texloom._utils.progress import Progress, silent
from texloom.datasets.augmentation import Copies
from texloom.evaluation.folds import fit_folds, group_folds
from texloom.evaluation.pipeline import Pipeline, blocks
from texloom.plugins import registry

_SHARES = {
    "focus": (0.1, 0.3),
    "resampling": (0.03, 0.3),
    "scale": (0.02, 1.0),
    "turn": (0.05, 1.0),
    "framing": (0.5, 0.1),
    "exposure": (0.005, 1.5),
    "colour": (0.005, 3.0),
    "noise": (0.001, 0.2),
    "jpeg": (0.005, 0.3),
}

STRENGTHS = {
    name: {kind: shares[index] for kind, shares in _SHARES.items()}
    for index, name in enumerate(("gentle", "strong"))
}
"""Each kind's share of its copies' variance. A little goes a long way, since an alteration moves
features along directions in which a class hardly varies."""

_FOLDS, _ENOUGH_HELD_OUT, _RIDGE = 4, 2000, 0.02

_WELL_APART, _MARGIN = 0.96, 0.015


def choose_strength(
    rows: Floats,
    codes: Integers,
    groups: Integers,
    copies: Copies,
    *,
    has_groups: bool = False,
    threads: int = 1,
    progress: Progress = silent,
) -> str:
    """A key of `STRENGTHS`, from trials of `lda` with a fixed ridge on held-out, unaltered rows.

    "strong" may cost a little where the folds hold out named specimens, or where it leaves the
    classes well apart. Folds that share specimens cannot show its gain, so otherwise it must win.
    """
    tests = group_folds(codes, groups, _FOLDS)
    if not tests:
        return "gentle"
    tests = tests[: 1 + np.searchsorted(np.cumsum([len(test) for test in tests]), _ENOUGH_HELD_OUT)]
    pipeline = Pipeline(registry.reducer("none"), registry.classifier("lda", ridge=_RIDGE))

    def accuracy(name: str) -> float:
        weighed, stage = replace(copies, strengths=STRENGTHS[name]), f"trying {name} augmentation"
        folds = fit_folds(pipeline, rows, codes, groups, tests, progress, stage, weighed, threads)
        hits = [f.predict(rows[some]) == codes[some] for f in folds for some in blocks(f.test)]
        return float(np.concatenate(hits).mean())

    strong = accuracy("strong")
    if strong >= 1 - _MARGIN:
        return "strong"
    margin = -_MARGIN if has_groups or strong >= _WELL_APART else _MARGIN
    return "strong" if strong >= accuracy("gentle") + margin else "gentle"
