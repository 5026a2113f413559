"""The offline report of a batch, with the worst images first."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from texloom._utils import kinds
from texloom._utils.arrays import Levels
from texloom._utils.files import atomic
from texloom.inspection.detector import Detector
from texloom.inspection.pictures import SCALE
from texloom.inspection.results import ImageResult

KIND = kinds.marked("inspection report")
PICTURES = 48
_ROWS, _BARS, _SIDE = 1000, 400, 400


def severity(result: ImageResult) -> float:
    """The score over the threshold. What is too small to be a defect comes after all defects."""
    ratio = result.score / result.threshold
    return ratio if result.defective else min(ratio, 1)


def write(
    path: Path,
    detector: Detector,
    results: Sequence[ImageResult],
    titles: Sequence[str],
    close_ups: Mapping[int, tuple[Levels, Levels]],
    drift: str | None,
) -> None:
    """`close_ups` has the pictures of the worst images, by their positions among the results."""
    from texloom.evaluation.report import html, picture

    order = sorted(range(len(results)), key=lambda position: -severity(results[position]))
    rows = [
        {
            "title": titles[position],
            "result": results[position],
            "pictures": [picture(pixels, _SIDE) for pixels in close_ups.get(position, ())],
        }
        for position in order[:_ROWS]
    ]
    run = math.ceil(len(results) / _BARS)
    starts = range(0, len(results), run)
    bars = [max(results[start : start + run], key=severity) for start in starts]
    context = {
        "mark": KIND.mark,
        "detector": detector,
        "count": len(results),
        "defective": sum(result.defective for result in results),
        "regions": sum(len(result.regions) for result in results),
        "raised": any(result.threshold > detector.threshold for result in results),
        "notes": [note[0].upper() + note[1:] for note in (drift, detector.caveat) if note],
        "rows": rows,
        "bars": bars,
        "run": run,
        "scale": SCALE,
    }
    with atomic(path) as draft:
        page = html("texloom.inspection", "inspection.html", context)
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")
