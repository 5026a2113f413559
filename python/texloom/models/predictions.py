"""What a model says of some images."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self, overload

import numpy as np

from texloom._utils import notebook
from texloom._utils.arrays import Array, Floats, Integers, Mask
from texloom.errors import TexloomError
from texloom.models.profile import BIT, TILED, named

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("label", "confidence", "novel", "runner_up", "runner_up_probability", "unlike", "shares")


class _Answer(NamedTuple):
    label: Any
    confidence: float
    novel: bool
    novelty: float


class Prediction(_Answer):
    """What a model says of one image. It unpacks as ``label, confidence, novel, novelty``.

    Attributes
    ----------
    runner_up
        The second most likely class.
    probabilities : dict
        By class.
    unlike : list of str
        How the image, or most of its batch, differs from the training images.
    shares : dict
        For a frame that was judged in tiles, the share of them that each class got.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> model = texloom.train("photos", descriptor="lbp", augment="none")
    >>> answer = model.predict_one(texloom.synthetic.texture("sand", 99, side=64))
    >>> answer.label, answer.unlike
    ('sand', [])
    """

    runner_up: Any
    probabilities: dict[Any, float]
    unlike: list[str]
    shares: dict[Any, float]

    def _repr_html_(self) -> str:
        caption = f"{self.label}, with a confidence of {self.confidence:.2f}"
        if self.unlike:
            caption += f". Unlike the training images: {', '.join(self.unlike)}"
        ranked = sorted(self.probabilities.items(), key=lambda pair: -pair[1])
        return notebook.gallery([(None, caption)]) + notebook.table(
            ["class", "probability"], ranked
        )


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """What a model says of several images, as arrays with an entry for each.

    An index gives one `Prediction`, and a slice or a mask gives `Predictions`.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> model = texloom.train("photos", descriptor="lbp", augment="none")
    >>> found = model.predict(texloom.find_images("new"))
    >>> len(found[found.novel]) < len(found)
    True
    """

    classes: Array
    codes: Integers
    """Each label's index in `classes`."""
    confidence: Floats
    """The chance that the label is right."""
    novelty: Floats
    """How unlike the training images it is. About one known image in forty exceeds 1."""
    probabilities: Floats
    """Images × classes. The label's is its confidence, or an even share if that is more."""
    runner_up_codes: Integers
    reasons: Integers
    """`unlike`, as bits."""
    shares: Array
    """For a frame that was judged in tiles, a dictionary of each class's share; otherwise None."""
    abstained: Mask
    """Whether the confidence is below the least that was asked for."""

    @property
    def labels(self) -> Array:
        """`None` where the model abstained."""
        labels = self.classes[self.codes]
        return np.where(self.abstained, None, labels) if self.abstained.any() else labels  # type: ignore[call-overload]

    @property
    def runners_up(self) -> Array:
        """Each image's second most likely class."""
        return self.classes[self.runner_up_codes]

    @property
    def novel(self) -> Mask:
        """Whether each image is unlike the training ones: its `novelty` is above 1."""
        return self.novelty > 1

    @property
    def unlike(self) -> list[list[str]]:
        """For each image, how it or most of its batch differs from the training images."""
        return [named(reasons) for reasons in self.reasons.tolist()]

    @property
    def notes(self) -> list[str]:
        """Sentences on how the images differ from the training ones."""
        return notes_on(Counter(self.reasons.tolist()))

    def abstaining(self, min_confidence: float) -> Self:
        """Leave the doubtful images without a label.

        Parameters
        ----------
        min_confidence : float
            The least confidence that gets a label, from 0 to 1.

        Returns
        -------
        Predictions
            A copy, whose label is `None` below that.
        """
        check_min_confidence(min_confidence)
        return replace(self, abstained=self.confidence < min_confidence)

    def columns(self, *, probabilities: bool = True) -> dict[str, Any]:
        """As in the table that ``texloom predict`` writes, less the paths."""
        second = self.probabilities[np.arange(len(self)), self.runner_up_codes]
        values = (
            self.labels,
            self.confidence,
            self.novel,
            self.runners_up,
            # Probabilities sum to 1, but a novel image may be of none of the classes.
            np.minimum(second, self.confidence),
            ["; ".join(reasons) for reasons in self.unlike],
            ["; ".join(f"{k}: {v:.3g}" for k, v in (one or {}).items()) for one in self.shares],
        )
        names = [*COLUMNS, *(probability_columns(self.classes) if probabilities else ())]
        return dict(zip(names, (*values, *self.probabilities.T), strict=False))

    def to_pandas(self) -> pd.DataFrame:
        """A DataFrame: a row for each image, with `novelty` and a ``p_CLASS`` for each class."""
        import pandas as pd

        columns = list(self.columns().items())
        return pd.DataFrame(dict([*columns[:3], ("novelty", self.novelty), *columns[3:]]))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        arrays = zip(*(part._arrays() for part in parts), strict=True)
        return cls(parts[0].classes, *map(np.concatenate, arrays))

    def __len__(self) -> int:
        return len(self.codes)

    @overload
    def __getitem__(self, index: int) -> Prediction: ...
    @overload
    def __getitem__(self, index: slice | Array) -> Self: ...
    def __getitem__(self, index: int | slice | Array) -> Prediction | Self:
        if not isinstance(index, int | np.integer):
            return type(self)(self.classes, *(array[index] for array in self._arrays()))
        names, novelty = self.classes.tolist(), float(self.novelty[index])
        label = None if self.abstained[index] else names[self.codes[index]]
        one = Prediction(label, float(self.confidence[index]), novelty > 1, novelty)
        one.runner_up = names[self.runner_up_codes[index]]
        one.probabilities = dict(zip(names, self.probabilities[index].tolist(), strict=True))
        one.unlike, one.shares = named(self.reasons[index]), self.shares[index] or {}
        return one

    def __iter__(self) -> Iterator[Prediction]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return " ".join([f"<{len(self):,} predictions, {self.novel.sum():,} novel>", *self.notes])

    def _repr_html_(self) -> str:
        shown = self[: notebook.MOST_ROWS + 1].columns(probabilities=False)
        return notebook.table(list(shown), zip(*shown.values(), strict=True), repr(self))

    def _arrays(self) -> list[Array]:
        return list(vars(self).values())[1:]


def probability_columns(classes: Array) -> list[str]:
    return [f"p_{name}" for name in classes.tolist()]


def check_min_confidence(least: float) -> None:
    if not 0 <= least <= 1:
        raise TexloomError(f"min_confidence={least}: it should be from 0 to 1, such as 0.9")


def notes_on(reasons: Mapping[int, int]) -> list[str]:
    """From the number of images that have each set of reasons."""
    total, tiled, notes = sum(reasons.values()), BIT[TILED], []
    counts = Counter[str]()
    for bits, count in reasons.items():
        counts.update(dict.fromkeys(named(bits & ~tiled), count))
    if unlike := sum(count for bits, count in reasons.items() if bits & ~tiled):
        why = ", ".join(f"{reason} in {count:,}" for reason, count in counts.most_common(4))
        notes.append(
            f"Unlike the training images, so with a lower confidence: {unlike:,} of {total:,}. "
            f"What differs: {why}."
        )
    if frames := sum(count for bits, count in reasons.items() if bits & tiled):
        notes.append(
            f"Much larger than the training images, so judged in tiles: {frames:,} of {total:,}. "
            "The shares say how much of each frame is of each class. If they only have a higher "
            "resolution, resize them first."
        )
    return notes
