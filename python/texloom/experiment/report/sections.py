"""What the templates show: a section for each data set, and an overview of several."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from texloom.errors import TexloomError
from texloom.evaluation.report import Drawing
from texloom.experiment.report import figures, mistakes
from texloom.experiment.results import Data, Result
from texloom.experiment.significance import Comparison

_PROTOCOLS = {
    "leave_one_out": "leave-one-out",
    "k_fold": "stratified k-fold",
    "holdout": "repeated holdout",
    "split": "a fixed split",
}


@dataclass(frozen=True)
class Row:
    """A line of the ranked table."""

    rank: int
    result: Result
    scores: dict[str, Any]

    @property
    def interval(self) -> list[float]:
        return self.scores["accuracy_interval" if self.result.classifier else "retrieval_interval"]


class Section:
    """One data set's results, the best first. Errors and features are those of the best."""

    def __init__(
        self, number: int, data: Data, results: list[Result], comparisons: list[Comparison]
    ) -> None:
        self.number, self.data, self.notes = number, data, list(data.notes)
        self.classes, self.groups = len(np.unique(data.labels)), len(np.unique(data.groups))
        self.retrieval = data.protocol == "retrieval"
        self.measure = "Retrieval rate" if self.retrieval else "Accuracy"
        self.protocol = _PROTOCOLS.get(data.protocol, data.protocol)
        if data.protocol_parameters:
            settings = (
                f"{key}: {_as_in_yaml(value)}" for key, value in data.protocol_parameters.items()
            )
            self.protocol += f" ({', '.join(settings)})"
        self.failed = [result for result in results if result.score is None]
        self.tests = [comparison for comparison in comparisons if comparison.dataset == data.name]

        scored = [result for result in results if result.score is not None]
        ranks = stats.rankdata([-(result.score or 0) for result in scored], method="min")
        rows = [Row(int(rank), r, r.scores()) for rank, r in zip(ranks, scored, strict=True)]
        self.rows = sorted(rows, key=lambda row: row.rank)
        descriptors = {result.descriptor.label for result in scored}
        shared = len(scored) > 1 and len(descriptors) == 1 and not scored[0].descriptor.grid
        self.shared_descriptor = descriptors.pop() if shared else None
        self.figures: dict[str, Drawing] = {}
        if self.rows:
            self._look_closer(results, [row.result for row in self.rows])

    def brief(self, label: str) -> str:
        """A method's label, less a descriptor that every method has: that is stated once."""
        return label.removeprefix(f"{self.shared_descriptor} + ")

    def _look_closer(self, results: list[Result], ranked: list[Result]) -> None:
        best = ranked[0]
        self.confusions, self.mistakes = best.evaluation().confusions(), mistakes.pictured(best)
        plans = [
            *figures.of_scores(results, ranked, self.measure, self.brief),
            *figures.of_errors(best),
        ]
        try:
            plans += figures.of_features(best, best.features()) if best.features else []
        except (TexloomError, OSError) as error:
            self.notes.append(f"The features could not be drawn: {error}")
        for name, caption, draw in plans:
            file = f"figures/{self.number}-{name}.svg"
            self.figures[name] = Drawing.of(draw, caption, file)


@dataclass(frozen=True)
class Overall:
    """A method on every data set: its row in each section, where it has one."""

    label: str
    rows: list[Row | None]

    @property
    def mean(self) -> float | None:
        found = [row.result.score or 0.0 for row in self.rows if row]
        return float(np.mean(found)) if len(found) == len(self.rows) else None


@dataclass(frozen=True)
class Overview:
    """The data sets that share a measure, and every method on them, the best on average first."""

    measure: str
    sections: list[Section]
    methods: list[Overall]


def across_datasets(sections: list[Section]) -> list[Overview]:
    """An overview for each measure that several data sets have."""
    overviews = []
    for measure in dict.fromkeys(section.measure for section in sections):
        alike = [section for section in sections if section.measure == measure]
        rows = [{row.result.label: row for row in section.rows} for section in alike]
        labels = dict.fromkeys(label for by_label in rows for label in by_label)
        methods = [Overall(label, [by_label.get(label) for by_label in rows]) for label in labels]
        if len(alike) > 1:
            overviews.append(
                Overview(measure, alike, sorted(methods, key=lambda m: -(m.mean or 0)))
            )
    return overviews


def _as_in_yaml(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
