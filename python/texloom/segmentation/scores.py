"""How a map of classes agrees with a reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from texloom._utils.arrays import Floats, Integers
from texloom.evaluation import metrics

_MOST_IN_MATRIX = 12


@dataclass(frozen=True, eq=False, repr=False)
class PixelScores:
    """Scores of a segmentation. A share that has no pixels behind it is NaN.

    Examples
    --------
    >>> from texloom.segmentation import PixelScores
    >>> PixelScores(["pore", "metal"], np.array([[3, 1], [0, 4]])).iou.tolist()
    [0.75, 0.8]
    """

    classes: Sequence[str]
    confusion: Integers
    """Pixels by their class in the reference (rows) and in the map."""
    heading: str = ""
    notes: Sequence[str] = ()
    strokes: bool = False
    """Whether the reference is painted strokes, whose shares are not those of the images."""
    input_notes: Sequence[str] = ()
    """They may name files, so a saved model does not keep them."""

    @property
    def accuracy(self) -> float:
        return float(_ratio(self.confusion.trace(), self.confusion.sum()))

    @property
    def producers_accuracy(self) -> Floats:
        """The share of each class of the reference that the map finds: its recall."""
        return metrics.recall(self.confusion)

    @property
    def users_accuracy(self) -> Floats:
        """The share of each class of the map that the reference confirms: its precision."""
        return metrics.precision(self.confusion)

    @property
    def iou(self) -> Floats:
        """Each class's intersection over union."""
        return metrics.iou(self.confusion)

    @property
    def mean_iou(self) -> float:
        """Over the classes that the reference has."""
        return self._mean(self.iou)

    @property
    def balanced_accuracy(self) -> float:
        return self._mean(self.producers_accuracy)

    @property
    def true_fractions(self) -> Floats:
        return _ratio(self.confusion.sum(axis=1), self.confusion.sum())

    @property
    def fractions(self) -> Floats:
        """In the map, over the pixels that the reference labels."""
        return _ratio(self.confusion.sum(axis=0), self.confusion.sum())

    def to_dict(self) -> dict[str, Any]:
        """As JSON values, with None for NaN."""
        columns = {
            "pixels": self.confusion.sum(axis=1),
            "iou": self.iou,
            "producers_accuracy": self.producers_accuracy,
            "users_accuracy": self.users_accuracy,
            "true_fraction": self.true_fractions,
            "fraction": self.fractions,
            "fraction_error": self.fractions - self.true_fractions,
        }
        totals = ("accuracy", "balanced_accuracy", "mean_iou")
        return {
            "pixels": int(self.confusion.sum()),
            **{name: _plain(getattr(self, name)) for name in totals},
            "classes": list(self.classes),
            "per_class": [
                {"class": name, **{key: _plain(own[code].item()) for key, own in columns.items()}}
                for code, name in enumerate(self.classes)
            ],
            "confusion": self.confusion.tolist(),
            "notes": [*self.notes, *self.input_notes],
        }

    def summary(self) -> str:
        """What the command line prints."""
        scores = (self._of_strokes if self.strokes else self._of_reference)()
        lines = [self.heading, *scores, ""] if self.confusion.any() else []
        return "\n".join([*lines, *self.notes, *self.input_notes]).strip()

    def __repr__(self) -> str:
        return self.summary()

    def _mean(self, shares: Floats) -> float:
        present = self.confusion.any(axis=1)
        return float(_ratio(shares[present].sum(), present.sum()))

    def _of_strokes(self) -> list[str]:
        lines = [f"Balanced accuracy  {self.balanced_accuracy:.1%}", "", "Recall  Class"]
        for code, name in enumerate(self.classes):
            wrong = _ratio(self.confusion[code], self.confusion[code].sum())
            wrong[code] = 0
            rival = int(wrong.argmax())
            taken = f"  ({wrong[rival]:.0%} taken for {self.classes[rival]})"
            recall = _percent(self.producers_accuracy[code], 6)
            lines.append(f"{recall}  {name}{taken if wrong[rival] >= 0.05 else ''}")
        return lines

    def _of_reference(self) -> list[str]:
        lines = [
            f"Mean IoU  {self.mean_iou:.1%}",
            f"Accuracy  {self.accuracy:.1%}",
            "",
            "   IoU  Producer's  User's  True share  Mapped   Error  Class",
        ]
        shares = self.iou, self.producers_accuracy, self.users_accuracy
        for name, *own, true, found in zip(
            self.classes, *shares, self.true_fractions, self.fractions, strict=True
        ):
            cells = "  ".join(map(_percent, [*own, true, found], (6, 10, 6, 10, 6)))
            lines.append(f"{cells}  {found - true:+z6.1%}  {name}")
        if len(self.classes) <= _MOST_IN_MATRIX:
            width = max(
                len(f"{self.confusion.max():,}"), *(len(name[:12]) for name in self.classes)
            )
            lines += ["", "Pixels by true class (rows) and mapped class"]
            lines.append("  ".join(name[:12].rjust(width) for name in self.classes))
            for name, row in zip(self.classes, self.confusion.tolist(), strict=True):
                lines.append("  ".join([*(f"{count:{width},}" for count in row), name]))
        return lines


def _ratio(part: Any, whole: Any) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(part, whole))


def _percent(share: float, width: int) -> str:
    return ("-" if np.isnan(share) else f"{share:.1%}").rjust(width)


def _plain(value: float) -> float | None:
    return None if np.isnan(value) else value
