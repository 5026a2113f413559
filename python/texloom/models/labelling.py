"""From a user's files to a table of predictions, or to an answer for each."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from texloom._utils import kinds
from texloom._utils.files import PathLike
from texloom._utils.progress import Progress, silent
from texloom.errors import ImageError, TexloomError
from texloom.features.inputs import Inputs, OnError, Places
from texloom.images.image_set import ImageSet
from texloom.models.masks import checked_masks
from texloom.models.predictions import COLUMNS, check_min_confidence, notes_on, probability_columns

if TYPE_CHECKING:
    from texloom.models.model import Model

TABLE = kinds.table("table of predictions", ["path", *COLUMNS[:3]], more=True)

_DIGITS = 6
_FEW = 16
"""Images. Opening the cache takes longer than describing so few."""


class Labelling:
    """The table of predictions for some files, made a row at a time, and what it came to."""

    def __init__(
        self,
        model: Model,
        places: Places,
        *,
        masks: PathLike | None = None,
        min_confidence: float = 0.0,
        probabilities: bool = False,
        on_error: OnError = None,
    ) -> None:
        check_min_confidence(min_confidence)
        self._model, self._least, self._probabilities = model, min_confidence, probabilities
        self.inputs = Inputs.find(places, checked_masks(masks, needed=model.masked), on_error)
        self._images = self.inputs.images(on_error)
        self._images.forget()
        more = probability_columns(model.classes) if probabilities else ()
        self.header = ["path", *COLUMNS, *more]
        self._reasons, self._novel, self._abstained = Counter[int](), 0, 0

    def rows(self, *, cache: bool = True, progress: Progress = silent) -> Iterator[list[object]]:
        cache = cache and len(self._images) > _FEW
        for indices, part in self._model.predict_batches(
            self._images, cache=cache, progress=progress
        ):
            found = part.abstaining(self._least)
            self._reasons.update(found.reasons.tolist())
            self._novel += int(found.novel.sum())
            self._abstained += int(found.abstained.sum())
            columns = map(_cells, found.columns(probabilities=self._probabilities).values())
            for index, *cells in zip(indices, *columns, strict=True):
                yield [self.inputs.files[index], *cells]
        self._images.require_some()

    @property
    def notes(self) -> list[str]:
        return notes_on(self._reasons)

    def summary(self) -> str:
        count = self._reasons.total()
        if not self._least:
            return f"{count:,} labelled, {self._novel:,} of them flagged as novel"
        return (
            f"{count - self._abstained:,} labelled, {self._abstained:,} left blank for a "
            f"confidence below {self._least:g}; {self._novel:,} flagged as novel"
        )


def answers(
    model: Model,
    paths: Iterable[str],
    *,
    masks: Path | None = None,
    min_confidence: float = 0.0,
    probabilities: bool = False,
    on_error: OnError = None,
) -> Iterator[dict[str, Any]]:
    """JSON values for each path as it comes, with an ``error`` for a file that cannot be used."""
    check_min_confidence(min_confidence)
    masks = checked_masks(masks, needed=model.masked)
    if masks and not masks.exists():
        raise TexloomError(f"{masks}: no such file or folder")
    for path in paths:
        try:
            is_masked = masks and os.path.isfile(path)  # noqa: PTH113
            images = Inputs.find(path, masks).images() if is_masked else ImageSet.alone(path)
            one = model.predict(images, min_confidence=min_confidence)[0]
        except TexloomError as error:
            reason = error.reason if isinstance(error, ImageError) else str(error)
            if on_error:
                on_error(ImageError(reason, path))
            yield {"path": path, "error": reason}
            continue
        record = {"path": path, **one._asdict(), "runner_up": one.runner_up, "unlike": one.unlike}
        record |= {"shares": one.shares} if one.shares else {}
        yield _rounded(record | ({"probabilities": one.probabilities} if probabilities else {}))


def _cells(column: Any) -> list[object]:
    if not isinstance(column, np.ndarray):
        return column
    if column.dtype == bool:
        return np.where(column, "true", "false").tolist()
    return (column.round(_DIGITS) if column.dtype == float else column).tolist()


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    return round(value, _DIGITS) if isinstance(value, float) else value
