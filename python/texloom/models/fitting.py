"""Cross-validation, from which come a model's scores, its confidence and its novelty thresholds."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Floats, Integers
from texloom._utils.progress import Progress
from texloom.errors import TexloomError
from texloom.evaluation import metrics
from texloom.evaluation.folds import cluster_folds, fit_folds, group_folds, sample
from texloom.evaluation.pipeline import Pipeline
from texloom.evaluation.scores import Evaluation, Outcomes
from texloom.models import novelty
from texloom.models.confidence import Calibrator, Caution, calibrated
from texloom.models.held_out import HeldOut, fit_confidence, hold_out

if TYPE_CHECKING:
    from texloom.datasets.augmentation import Copies


class Validation(NamedTuple):
    evaluation: Evaluation
    calibrator: Calibrator
    novelty: Floats
    """Of the held-out rows of known classes."""


def cross_validate(
    pipeline: Pipeline,
    rows: Floats,
    classes: Array,
    codes: Integers,
    groups: Integers,
    *,
    copies: Copies | None,
    folds: int,
    cautious: bool,
    unit: str,
    threads: int,
    progress: Progress,
) -> Validation:
    def run(tests: Sequence[Integers], stage: str) -> tuple[HeldOut, HeldOut]:
        fitted = fit_folds(pipeline, rows, codes, groups, tests, progress, stage, copies, threads)
        # The fit on all the rows has given the warnings that concern the model.
        with warnings.catch_warnings(action="ignore"):
            return hold_out(fitted, rows, codes, copies)

    tests = group_folds(codes, groups, folds)
    held, altered = run(tests, "cross-validating")
    clusters = cluster_folds(rows, codes, groups) if cautious and tests else []
    harder: Sequence[HeldOut] = ()
    # These folds are harsher than the model's own fit, and a reducer may refuse them.
    with suppress(TexloomError):
        harder = run(clusters, "holding out clusters") if clusters else ()

    scores, caution = held.outlier_scores[held.known], None
    if harder and len(scores):
        caution = Caution.fit(fit_confidence(*harder), scores)
    calibrator = Calibrator(fit_confidence(held, altered), caution, novelty.thresholds(scores))
    chance, novelties = calibrator(held.evidence[0], held.outlier_scores)
    shares = (
        None
        if held.probabilities is None
        else calibrated(held.probabilities, held.codes[0], chance)
    )
    alterations = {}
    if copies and tests:
        kinds, kind_of = np.unique(copies.kinds, return_inverse=True)
        accuracies = metrics.means_by(altered.right, kind_of)
        alterations = dict(zip(kinds.tolist(), accuracies.tolist(), strict=True))
    scored = slice(None if tests else 0)
    evaluation = Evaluation.of(
        classes,
        codes[scored],
        held.codes[0, scored],
        groups,
        folds=len(tests),
        notes=_notes(codes, rows.shape[1], tests, unit),
        unit=unit,
        same_specimens=cautious,
        cautious_accuracy=float(harder[0].right.mean()) if harder else None,
        alterations=alterations,
        outcomes=Outcomes(codes, held.codes[0], chance, novelties > 1, shares) if tests else None,
    )
    return Validation(evaluation, calibrator, novelties[held.known])


def _notes(codes: Integers, width: int, tests: list[Integers], unit: str) -> list[str]:
    if not tests:
        return [
            f"There is no score: no class has two separate {unit} or groups, so none can be held "
            "out. Every confidence is 0.5 or less, and unknown classes go unnoticed."
        ]
    others = np.delete(codes, tests[0])
    if (size := len(sample(others, width))) == len(others):
        return []
    return [
        f"To bound memory, each fold learned from about {size:,} {unit}. "
        "The model learned from all, so it may do a little better."
    ]
