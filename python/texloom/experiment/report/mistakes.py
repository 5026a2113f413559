"""A result's errors: pictures of some misclassified images."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from texloom.errors import TexloomError
from texloom.evaluation.report import thumbnail
from texloom.experiment.results import Result

_MOST_SHOWN = 16


@dataclass(frozen=True)
class Mistake:
    name: str
    truth: str
    predicted: str
    picture: str
    """As a data URL, like `example`."""
    example: str
    """An image of the predicted class that was itself classified rightly, if one was."""


def pictured(result: Result) -> list[Mistake]:
    """An image for each of the commonest confusions, then a second for each, and so on."""
    data, wrong = result.data, result.predicted != result.truth
    if data.load is None:
        return []
    rank = {entry[:2]: index for index, entry in enumerate(result.evaluation().confusions())}
    answers = dict(zip(result.tested[wrong], result.predicted[wrong].tolist(), strict=True))
    turns: Counter[tuple[str, str]] = Counter()
    queue = []
    for sample, predicted in answers.items():
        pair = str(data.labels[sample]), predicted
        turns[pair] += 1
        queue.append((turns[pair], rank[pair], int(sample), pair))
    always_right = np.setdiff1d(result.tested, result.tested[wrong])[::-1]
    examples = dict(zip(data.labels[always_right].tolist(), always_right.tolist(), strict=True))
    shown = []
    for _, _, sample, pair in sorted(queue)[:_MOST_SHOWN]:
        example = examples.get(pair[1])
        try:
            pictures = ["" if i is None else thumbnail(data.load(i)) for i in (sample, example)]
        except (TexloomError, OSError):
            # The file has gone since it was scored; predictions.csv still lists it.
            continue
        shown.append(Mistake(data.names[sample], *pair, *pictures))
    return shown
