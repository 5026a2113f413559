"""How a classifier did on images that it was not trained on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from texloom._utils.arrays import Array, Floats, Integers
from texloom.datasets.notes import anonymous
from texloom.evaluation import metrics

_MOST_CLASSES_LISTED = 20
_MOST_CONFUSIONS = 8


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A classifier's scores. With no counts, nothing could be held out.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> evaluation = texloom.train("photos", descriptor="lbp", folds=2).evaluation
    >>> list(evaluation.recall), evaluation.confusion.shape
    (['bark', 'coral', 'moss', 'sand'], (4, 4))
    """

    classes: Array
    confusion: Integers
    """Counts by true class (rows) and predicted class."""
    folds: int
    groups: int
    interval: list[float]
    """Of the accuracy, at 95%."""
    notes: list[str] = field(default_factory=list)
    unit: str = "images"
    """What the counts are of."""

    @classmethod
    def of(
        cls, classes: Array, truth: Integers, predicted: Integers, groups: Integers, **rest: Any
    ) -> Self:
        """From the codes of each test. `samples` counts the distinct ones, if some are repeats."""
        right, samples = (truth == predicted).astype(float), rest.pop("samples", len(truth))
        return cls(
            classes=classes,
            confusion=metrics.confusion(truth, predicted, len(classes)),
            groups=len(np.unique(groups)),
            interval=metrics.interval(right, groups, samples) if samples else [],
            **rest,
        )

    @property
    def accuracy(self) -> float | None:
        total = self.confusion.sum()
        return float(self.confusion.trace() / total) if total else None

    @property
    def balanced_accuracy(self) -> float | None:
        """The mean of the classes' recalls."""
        return float(np.mean(list(self.recall.values()))) if self.confusion.any() else None

    @property
    def recall(self) -> dict[Any, float]:
        """For each class that was tested, the share of its images that were given its label."""
        return self._by_class(metrics.recall(self.confusion))

    @property
    def hter(self) -> dict[Any, float]:
        """For each class that was tested, the mean of its false acceptance and rejection rates."""
        return self._by_class(metrics.hter(self.confusion))

    def confusions(self) -> list[tuple[Any, Any, int]]:
        """Each true class, the class that it was taken for, and how often; the commonest first."""
        return metrics.confusions(self.confusion, self.classes)

    def pack(self) -> dict[str, Any]:
        """As JSON values and arrays. The keys are part of stored files."""
        return {
            "classes": self.classes,
            "confusion": self.confusion,
            "folds": self.folds,
            "groups": self.groups,
            "interval": self.interval,
            "notes": anonymous(self.notes),
            "unit": self.unit,
        }

    @classmethod
    def unpack(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            classes=stored["classes"],
            confusion=stored["confusion"],
            folds=stored["folds"],
            groups=stored["groups"],
            interval=stored["interval"],
            notes=stored["notes"],
            unit=stored.get("unit", "images"),
        )

    def summary(self) -> str:
        """What ``texloom train`` prints."""
        return "\n".join([*(self._scores() if self.folds else ()), *self.notes]).strip()

    def __repr__(self) -> str:
        return self.summary()

    def _by_class(self, values: Floats) -> dict[Any, float]:
        tested = ~np.isnan(values)
        return dict(zip(self.classes[tested].tolist(), values[tested].tolist(), strict=True))

    def _scores(self) -> list[str]:
        sizes = dict(zip(self.classes.tolist(), self.confusion.sum(axis=1).tolist(), strict=True))
        count, (low, high) = sum(sizes.values()), self.interval
        grouped = f" in {self.groups:,} groups" if self.groups < count else ""
        lines = [
            f"{count:,} {self.unit}{grouped}, {len(sizes)} classes, "
            f"{self.folds}-fold cross-validation",
            f"Balanced accuracy  {self.balanced_accuracy:.1%}",
            f"Accuracy           {self.accuracy:.1%}  (95% interval {low:.1%} to {high:.1%})",
            "",
            f"Recall  {self.unit.capitalize()}  Class",
        ]
        ranked = sorted(self.recall.items(), key=lambda item: item[1])
        listed = [item for item in ranked if item[1] < 1 or len(ranked) <= _MOST_CLASSES_LISTED]
        width = len(self.unit)
        lines += [f"{recall:6.1%}  {sizes[name]:{width}}  {name}" for name, recall in listed]
        if rest := [name for name, _ in ranked[len(listed) :]]:
            total = sum(sizes[name] for name in rest)
            lines.append(f"{1:6.1%}  {total:{width}}  {', '.join(map(str, rest))}")
        if confusions := self.confusions()[:_MOST_CONFUSIONS]:
            lines += ["", "Most confused"]
            lines += [f"{n:6}  {true} taken for {predicted}" for true, predicted, n in confusions]
        return [*lines, ""]
