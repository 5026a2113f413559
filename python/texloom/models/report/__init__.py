"""A classifier's scores as one self-contained page."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from texloom._utils.files import PathLike, atomic
from texloom._utils.progress import Progress, silent
from texloom.evaluation import metrics
from texloom.evaluation.report import Drawing, html, plots, style
from texloom.evaluation.scores import Evaluation, Outcomes
from texloom.models.report.gallery import Gallery
from texloom.models.scoring import LabelledImages

if TYPE_CHECKING:
    from texloom.models.model import Model

_LEAST_CONFIDENCES = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95)
_MOST_CELLS = 300
"""Classes whose confusion matrix can be drawn."""


def write_report(
    path: PathLike,
    title: str,
    model: Model,
    evaluation: Evaluation,
    tested: LabelledImages,
    training: LabelledImages | None,
    progress: Progress = silent,
) -> None:
    """`tested` are the images of the evaluation's outcomes. The caller has guarded `path`."""
    context: dict[str, Any] = {"title": title, "model": model, "evaluation": evaluation}
    if (outcomes := evaluation.outcomes) is not None:
        gallery = Gallery(model, outcomes, tested, training, progress)
        progress("writing the report", 0, 1)
        curves = _curves(outcomes)
        context |= {
            "facts": outcomes.to_dict(),
            "classes": _classes(evaluation, curves),
            "abstentions": _abstentions(outcomes),
            "figures": _figures(evaluation, outcomes, curves),
            "mistakes": gallery.mistakes(),
            "mislabels": gallery.mislabels(),
            "examples": gallery.examples(),
            "has_training": training is not None,
        }
    with atomic(path) as draft:
        page = html(__name__, "classifier.html", context)
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _curves(outcomes: Outcomes) -> dict[int, metrics.Curve]:
    """Each tested class against the others, by its code."""
    if outcomes.probabilities is None or len(tested := np.unique(outcomes.truth).tolist()) < 2:
        return {}
    return {k: metrics.Curve.of(outcomes.truth == k, outcomes.probabilities[:, k]) for k in tested}


def _classes(evaluation: Evaluation, curves: dict[int, metrics.Curve]) -> list[dict[str, Any]]:
    """The tested classes, the worst first."""
    counts = evaluation.confusion
    recall, precision, sizes = metrics.recall(counts), metrics.precision(counts), counts.sum(axis=1)
    return [
        {
            "name": evaluation.classes[code],
            "count": sizes[code],
            "recall": recall[code],
            "precision": None if np.isnan(precision[code]) else precision[code],
            "auc": curves[code].auc if code in curves else None,
        }
        for code in recall.argsort(kind="stable").tolist()
        if sizes[code]
    ]


def _abstentions(outcomes: Outcomes) -> list[tuple[float, float, float | None]]:
    """Some least confidences, each with the share that keeps its label and the accuracy of that."""
    kept = ((least, outcomes.confidence >= least) for least in _LEAST_CONFIDENCES)
    return [
        (p, some.mean(), outcomes.right[some].mean() if some.any() else None) for p, some in kept
    ]


def _figures(
    evaluation: Evaluation, outcomes: Outcomes, curves: dict[int, metrics.Curve]
) -> dict[str, Drawing]:
    reliability = metrics.Reliability.of(outcomes.right, outcomes.confidence)
    figures = {
        "calibration": Drawing.of(
            functools.partial(plots.calibration, reliability),
            "The share that is right at each confidence. A larger point stands for more images.",
        )
    }
    if len(evaluation.classes) <= _MOST_CELLS:
        figures["confusion"] = Drawing.of(
            functools.partial(plots.confusion, evaluation.confusion, evaluation.classes),
            "Right in blue, wrong in orange. The darker a cell, the larger its share of its row.",
        )
    if curves:
        worst = sorted(curves, key=lambda code: curves[code].auc or 0)[: len(style.COLORS)]
        which = "each class" if len(worst) == len(curves) else f"the {len(worst)} hardest classes"
        figures["roc"] = Drawing.of(
            functools.partial(plots.roc, {str(evaluation.classes[k]): curves[k] for k in worst}),
            f"ROC curves of {which} against the others.",
        )
    return figures
