"""The files of a run, by which they are guarded before the work and its heavy imports."""

import re
from collections.abc import Iterable
from pathlib import Path

from texloom._utils import kinds
from texloom._utils.files import PathLike
from texloom._utils.outputs import check_outputs

RESULT_COLUMNS = (
    *("result", "dataset", "protocol", "descriptor", "reducer", "classifier", "label"),
    *("accuracy", "retrieval_rate", "low", "high", "balanced_accuracy", "hter"),
    *("features", "seconds_per_image", "seconds", "error"),
)
PREDICTION_COLUMNS = (
    "result",
    "dataset",
    "repeat",
    "fold",
    "path",
    "label",
    "predicted",
    "retrieved",
)
DETECTION_COLUMNS = (
    *("result", "dataset", "protocol", "filter_bank", "label", "auroc", "pixel_auroc"),
    *("region_overlap", "good", "false_alarms", "defective", "found", "seconds", "error"),
)
DETECTION_PREDICTION_COLUMNS = ("result", "dataset", "path", "label", "score", "defective")

_FIGURE_NAME = re.compile(r"\d+-(boxes|grid-\d+|confusion|embedding|dimension|tree)\.svg")
_FIGURE = kinds.marked("figure", signature=rb'(?s)^<svg .*<g id="figure_1">')
_REPORT = {
    "report.html": kinds.REPORT,
    "table.tex": kinds.marked("LaTeX table", signature=rb"^% Needs \\usepackage\{booktabs\}, and "),
}
_RESULTS = {
    "results.json": kinds.marked("results file", signature=rb'^\{\s+"format": \d+,\s+"title": '),
    "results.csv": kinds.table("table of results", RESULT_COLUMNS, more=True),
    "predictions.csv": kinds.table("table of a run's predictions", PREDICTION_COLUMNS),
}
_DETECTION = _RESULTS | {
    "results.csv": kinds.table("table of detection results", DETECTION_COLUMNS),
    "predictions.csv": kinds.table("table of a run's detections", DETECTION_PREDICTION_COLUMNS),
    "report.html": kinds.REPORT,
}


def check_detection_folder(folder: PathLike, *, force: bool) -> None:
    """As `check_folder`, for the detection protocol."""
    check_outputs([(Path(folder, name), kind) for name, kind in _DETECTION.items()], force=force)


def figures_in(folder: PathLike) -> list[Path]:
    """The files that a report replaces or deletes."""
    return [p for p in Path(folder, "figures").glob("*.svg") if _FIGURE_NAME.fullmatch(p.name)]


def check_folder(
    folder: PathLike, inputs: Iterable[PathLike] = (), *, force: bool, report_only: bool = False
) -> None:
    """Raise unless a run's files can be written there without loss."""
    named = _REPORT if report_only else _RESULTS | _REPORT
    outputs = [(Path(folder, name), kind) for name, kind in named.items()]
    check_outputs(outputs + [(path, _FIGURE) for path in figures_in(folder)], inputs, force=force)
