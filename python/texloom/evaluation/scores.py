"""How a classifier did on images that it was not trained on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from texloom._utils.arrays import Array, Floats, Integers, Mask
from texloom.datasets.notes import anonymous
from texloom.evaluation import metrics

if TYPE_CHECKING:
    import pandas as pd

CONFIDENT = 0.9

_MOST_CLASSES_LISTED = 20
_MOST_CONFUSIONS = 8


class Outcomes(NamedTuple):
    """What a model said of each tested image."""

    truth: Integers
    codes: Integers
    confidence: Floats
    novel: Mask
    probabilities: Floats | None

    @property
    def right(self) -> Mask:
        return self.codes == self.truth

    def to_dict(self) -> dict[str, float]:
        """`confident_errors` is the share that is wrong, unflagged and above 0.9 in confidence."""
        missed = ~self.right & ~self.novel & (self.confidence > CONFIDENT)
        return {
            "mean_confidence": float(self.confidence.mean()),
            "calibration_error": metrics.Reliability.of(self.right, self.confidence).error,
            "novel": float(self.novel.mean()),
            "confident_errors": float(missed.mean()),
        }

    def summary(self) -> str:
        return (
            "The mean confidence is {mean_confidence:.1%}, and {novel:.1%} are flagged as novel. "
            "{confident_errors:.1%} are wrong, unflagged and above 0.9 in confidence."
        ).format_map(self.to_dict())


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
    """0 for a score on other images than the training ones."""
    groups: int
    interval: list[float]
    """Of the accuracy, at 95%."""
    notes: list[str] = field(default_factory=list)
    unit: str = "images"
    """What the counts are of."""
    same_specimens: bool = False
    """Whether no groups were given, so that the folds may share their specimens."""
    cautious_accuracy: float | None = None
    """With clusters of similar images held out, as an estimate for new specimens."""
    alterations: Mapping[str, float] = field(default_factory=dict)
    """The accuracy on altered copies of held-out training images, by kind of alteration."""
    outcomes: Outcomes | None = None
    """They are not saved with a model."""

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

    def to_dict(self) -> dict[str, Any]:
        """What ``texloom evaluate --json`` prints."""
        return {
            self.unit: int(self.confusion.sum()),
            "accuracy": self.accuracy,
            "accuracy_interval": self.interval,
            "balanced_accuracy": self.balanced_accuracy,
            **(self.outcomes.to_dict() if self.outcomes else {}),
            "recall": self.recall,
            "precision": self._by_class(metrics.precision(self.confusion)),
            "classes": self.classes.tolist(),
            "confusion": self.confusion.tolist(),
            "notes": self.notes,
        }

    def to_pandas(self) -> pd.DataFrame:
        """A row for each class, with its number of tested images, its recall and its precision."""
        import pandas as pd

        counts = self.confusion
        columns = {"class": self.classes, self.unit: counts.sum(axis=1)}
        scores = {"recall": metrics.recall(counts), "precision": metrics.precision(counts)}
        return pd.DataFrame(columns | scores)

    def pack(self) -> dict[str, Any]:
        """As JSON values and arrays. The keys are part of stored files, which name no image."""
        return {
            "classes": self.classes,
            "confusion": self.confusion,
            "folds": self.folds,
            "groups": self.groups,
            "interval": self.interval,
            "notes": anonymous(self.notes),
            "unit": self.unit,
            "same_specimens": self.same_specimens,
            "cautious_accuracy": self.cautious_accuracy,
            "alterations": dict(self.alterations),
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
            same_specimens=stored.get("same_specimens", False),
            cautious_accuracy=stored.get("cautious_accuracy"),
            alterations=stored.get("alterations", {}),
        )

    def summary(self) -> str:
        """What ``texloom train`` and ``texloom evaluate`` print."""
        return "\n".join([*(self._scores() if self.confusion.any() else ()), *self.notes]).strip()

    def __repr__(self) -> str:
        return self.summary()

    def _by_class(self, values: Floats) -> dict[Any, float]:
        tested = ~np.isnan(values)
        return dict(zip(self.classes[tested].tolist(), values[tested].tolist(), strict=True))

    def _scores(self) -> list[str]:
        sizes = dict(zip(self.classes.tolist(), self.confusion.sum(axis=1).tolist(), strict=True))
        count, (low, high) = sum(sizes.values()), self.interval
        grouped = f" in {self.groups:,} groups" if self.groups < count else ""
        classes = "1 class" if len(self.recall) == 1 else f"{len(self.recall)} classes"
        how = f", {self.folds}-fold cross-validation" if self.folds else ""
        lines = [
            f"{count:,} {self.unit}{grouped}, {classes}{how}",
            f"Balanced accuracy  {self.balanced_accuracy:.1%}",
            f"Accuracy           {self.accuracy:.1%}  (95% interval {low:.1%} to {high:.1%})",
        ]
        if self.same_specimens:
            lines[-1] += f" on more {self.unit} of these same specimens"
        if self.cautious_accuracy is not None:
            lines.append(
                f"Cautious accuracy  {self.cautious_accuracy:.1%}  with clusters of similar "
                f"{self.unit} held out, as a guide to new specimens"
            )
        if self.same_specimens:
            lines.append("For a true score on new specimens, name them: --groups or --folders.")
        if self.outcomes and not self.folds:
            lines.append(self.outcomes.summary())
        lines += ["", f"Recall  {self.unit.capitalize()}  Class"]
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
        if self.alterations:
            lines += ["", f"Accuracy on altered copies of held-out {self.unit}"]
            lines += [f"{value:6.1%}  {kind}" for kind, value in self.alterations.items()]
        return [*lines, ""]
