"""How a model did on images that it was not trained on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from texloom._utils.arrays import Array, Integers

_MOST_CLASSES_LISTED = 20
_MOST_CONFUSIONS = 8


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The outcome of cross-validation. With no folds, nothing could be held out."""

    classes: Array
    confusion: Integers
    """Counts by true class (rows) and predicted class."""
    folds: int
    groups: int
    interval: list[float]
    """Of the accuracy, at 95%."""
    notes: list[str]
    unit: str = "images"
    """What the counts are of."""

    @property
    def accuracy(self) -> float | None:
        return float(self.confusion.trace() / self.confusion.sum()) if self.folds else None

    @property
    def balanced_accuracy(self) -> float | None:
        """The mean of the classes' recalls."""
        return float(np.mean(list(self.recall.values()))) if self.folds else None

    @property
    def recall(self) -> dict[Any, float]:
        """For each class, the share of its images that were given its label."""
        if not self.folds:
            return {}
        shares = self.confusion.diagonal() / self.confusion.sum(axis=1)
        return dict(zip(self.classes.tolist(), shares.tolist(), strict=True))

    def confusions(self) -> list[tuple[Any, Any, int]]:
        """Each true class, the class that it was taken for, and how often; the commonest first."""
        names = self.classes.tolist()
        cells = np.argwhere(self.confusion).tolist()
        found = [(names[i], names[j], int(self.confusion[i, j])) for i, j in cells if i != j]
        return sorted(found, key=lambda entry: -entry[2])

    def summary(self) -> str:
        """What ``texloom train`` prints."""
        return "\n".join([*(self._scores() if self.folds else ()), *self.notes]).strip()

    def __repr__(self) -> str:
        return self.summary()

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
