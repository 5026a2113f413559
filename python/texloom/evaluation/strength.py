"""How much of each alteration a classifier should expect, chosen by validation.

Expecting more helps on new specimens and other days, but costs accuracy where colour or sharpness
is what tells the classes apart. So the strongest setting is taken that costs next to nothing on
held-out, unaltered images.
"""

from dataclasses import replace

import numpy as np

from texloom._utils.arrays import Floats, Integers
from texloom._utils.progress import Progress, silent
from texloom.datasets.augmentation import Copies
from texloom.evaluation.folds import fit_folds, group_folds
from texloom.evaluation.pipeline import Pipeline
from texloom.plugins import registry

_KINDS = ("focus", "resampling", "scale", "turn", "exposure", "colour", "noise", "jpeg")

STRENGTHS = {
    "gentle": dict(zip(_KINDS, (0.02, 0.02, 0.03, 0.06, 0.02, 0.02, 0.003, 0.02), strict=True)),
    "medium": dict(zip(_KINDS, (0.1, 0.1, 0.3, 0.5, 0.1, 0.5, 0.02, 0.1), strict=True)),
    "strong": dict(zip(_KINDS, (0.3, 0.3, 1.0, 1.0, 0.5, 3.0, 0.2, 0.3), strict=True)),
}
"""Each kind's share of its copies' variance. A little goes a long way, since an alteration moves
features along directions in which a class hardly varies."""

_TOLERANCE = 0.004
"""The accuracy that a stronger setting may cost."""

_FOLDS, _ENOUGH_HELD_OUT, _RIDGE = 4, 2000, 0.1

_SOFTNESS = 0.1
"""As a share of the usual lead of a row's own class."""


def choose_strength(
    rows: Floats, codes: Integers, groups: Integers, copies: Copies, progress: Progress = silent
) -> str:
    """A key of `STRENGTHS`. The trials use `lda` with a fixed ridge, whatever is trained after."""
    tests = group_folds(codes, groups, _FOLDS)
    tests = tests[: 1 + np.searchsorted(np.cumsum([len(test) for test in tests]), _ENOUGH_HELD_OUT)]
    pipeline = Pipeline(registry.reducer("none"), registry.classifier("lda", ridge=_RIDGE))

    def accuracy(name: str) -> float:
        """Narrow wins and losses count in part, so that a few images do not decide."""
        weighed, leads = replace(copies, strengths=STRENGTHS[name]), [np.empty(0)]
        stage = "choosing the augmentation's strength"
        for fold in fit_folds(pipeline, rows, codes, groups, tests, progress, stage, weighed):
            if fold.pipeline is not None:
                scores = fold.pipeline.classifier.decision_function(rows[fold.test])
                scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores
                own = codes[fold.test, None] == fold.present
                rival = np.where(own, -np.inf, scores).max(axis=1)
                leads.append(scores[own] - rival[own.any(axis=1)])
        lead = np.concatenate(leads)
        usual = np.median(np.abs(lead)) if len(lead) else 0
        return float(np.mean(1 + np.tanh(lead / (2 * _SOFTNESS * usual))) / 2) if usual else 0

    enough = accuracy("gentle") - _TOLERANCE
    return next((name for name in ("strong", "medium") if accuracy(name) >= enough), "gentle")
