"""The detection protocol: train a detector on each data set's good images, and test it."""

from __future__ import annotations

import functools
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from texloom import inspection
from texloom._utils import notebook
from texloom._utils.files import PathLike, atomic, together, write_csv
from texloom._utils.progress import Progress
from texloom.errors import ImageError, TexloomError
from texloom.experiment.choices import Choice
from texloom.experiment.output_files import DETECTION_COLUMNS, DETECTION_PREDICTION_COLUMNS
from texloom.experiment.results import Setting
from texloom.experiment.spec import DatasetSection, Spec

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
"""Of results.json."""


@dataclass(frozen=True, eq=False)
class DetectionResult:
    """One filter bank on one data set."""

    dataset: str
    bank: Setting
    scores: inspection.DetectionScores | None
    """`None` if it failed."""
    seconds: float
    error: str | None = None
    notes: tuple[str, ...] = ()

    def record(self, number: int) -> dict[str, Any]:
        """Its entry in results.json, where it has this number."""
        return {
            "result": number,
            "dataset": self.dataset,
            "protocol": "detection",
            "filter_bank": self.bank.name,
            "label": self.bank.label,
            **(self.scores.to_dict() if self.scores else {}),
            "seconds": self.seconds,
            "error": self.error,
            "parameters": self.bank.parameters,
            "notes": self.notes,
        }


@dataclass(frozen=True, eq=False)
class DetectionResults:
    """What `texloom.run` returns for the detection protocol."""

    results: list[DetectionResult]
    """In the spec's order: by data set, then filter bank."""
    spec: dict[str, Any]
    versions: dict[str, str]
    title: str

    def table(self) -> tuple[list[str], list[list[Any]]]:
        """The header and rows of results.csv."""
        return [*DETECTION_COLUMNS], [[*map(r.get, DETECTION_COLUMNS)] for r in self._records()]

    def to_pandas(self) -> pd.DataFrame:
        """A row for each result, with the columns of results.csv."""
        import pandas as pd

        header, rows = self.table()
        return pd.DataFrame(rows, columns=header)

    def summary(self) -> str:
        """What ``texloom run`` prints."""
        lines = []
        for name, results in self._by_dataset().items():
            lines.append(f"{name}: image AUROC, per-region overlap")
            for result in results:
                if scores := result.scores:
                    areas = scores.auroc, scores.region_overlap
                    cells = "".join(f"{'–':>8}" if a is None else f"{a:8.2%}" for a in areas)
                    lines.append(f"{cells}  {result.bank.label}")
        return "\n".join(lines)

    def write(self, folder: PathLike) -> None:
        """Write results.json, results.csv, predictions.csv and report.html, or none of them."""
        tree = {"format": FORMAT, "title": self.title, "results": self._records()}
        tree |= {"spec": self.spec, "versions": self.versions}
        predictions = (
            [number, result.dataset, path, kind, score, str(defective).lower()]
            for number, result in enumerate(self.results, 1)
            for path, kind, score, defective, *_ in (
                result.scores.outcomes if result.scores else ()
            )
        )
        with together():
            write_csv(Path(folder, "results.csv"), *self.table())
            write_csv(Path(folder, "predictions.csv"), DETECTION_PREDICTION_COLUMNS, predictions)
            texts = json.dumps(tree, indent=1, allow_nan=False) + "\n", self._report()
            for name, text in zip(("results.json", "report.html"), texts, strict=True):
                with atomic(Path(folder, name)) as draft:
                    draft.write_text(text, encoding="utf-8", errors="backslashreplace")

    def _repr_html_(self) -> str:
        return notebook.table(*self.table(), self.title)

    def _records(self) -> list[dict[str, Any]]:
        return [result.record(number) for number, result in enumerate(self.results, 1)]

    def _by_dataset(self) -> dict[str, list[DetectionResult]]:
        found: dict[str, list[DetectionResult]] = {}
        for result in self.results:
            found.setdefault(result.dataset, []).append(result)
        return found

    def _means(self) -> list[dict[str, Any]]:
        """Each bank that has an AUROC on every data set, the best first.

        Areas are means over the data sets, and counts are sums.
        """
        by_bank: dict[str, list[dict[str, Any]]] = {}
        for record in self._records():
            if record.get("auroc") is not None:
                by_bank.setdefault(record["label"], []).append(record)
        means = []
        for label, records in by_bank.items():
            if len(records) < len(self._by_dataset()):
                continue
            mean: dict[str, Any] = {"label": label, "error": None}
            for key in "auroc", "pixel_auroc", "region_overlap":
                areas = [record[key] for record in records]
                mean[key] = None if None in areas else sum(areas) / len(areas)
            for key in "found", "defective", "false_alarms", "good", "seconds":
                mean[key] = sum(record[key] for record in records)
            means.append(mean)
        return sorted(means, key=lambda mean: -mean["auroc"])

    def _report(self) -> str:
        import yaml

        from texloom.evaluation.report import Drawing, html, plots

        sections = []
        for name, results in self._by_dataset().items():
            scored = [(r.bank.label, r.scores) for r in results if r.scores]
            curves = {label: s.curve for label, s in scored if s.auroc is not None}
            caption = f"Defective images found against false alarms, on {name}."
            drawing = Drawing.of(functools.partial(plots.roc, curves), caption) if curves else None
            notes: dict[str, list[str]] = {}
            for result in results:
                for note in result.notes:
                    notes.setdefault(note, []).append(result.bank.label)
            records = [result.record(0) for result in results]
            best = max((r["auroc"] for r in records if r.get("auroc") is not None), default=None)
            sections.append(
                {"name": name, "records": records, "best": best, "notes": notes, "roc": drawing}
            )
        spec = yaml.safe_dump(self.spec, sort_keys=False, allow_unicode=True)
        context = {"results": self, "sections": sections, "means": self._means(), "spec": spec}
        return html("texloom.experiment.report", "detection.html", context)


def run_detection(
    spec: Spec,
    versions: dict[str, str],
    jobs: int,
    on_error: Callable[[ImageError], object] | None,
    progress: Progress,
) -> DetectionResults:
    """A bank that fails has an `error`. If all fail, the first one's reason is raised."""
    skipped: set[str] = set()

    def skip(error: ImageError) -> None:
        if on_error and str(error) not in skipped:
            skipped.add(str(error))
            on_error(error)

    def tried(section: DatasetSection, choice: Choice) -> DetectionResult:
        began, name = time.perf_counter(), str(section.name)
        try:
            if not Path(section.path, "train", "good").is_dir():
                raise TexloomError(f"{section.path} has no train/good, as MVTec's layout has")
            detector = inspection.train_detector(
                section.path,
                section.protocol.false_alarms,
                bank=choice.candidates[0].estimator,
                n_jobs=jobs,
                on_error=skip,
                progress=progress,
            ).adjusted(min_area=section.protocol.min_area)
            scores = detector.evaluate(section.path, on_error=skip, progress=progress)
        except TexloomError as error:
            seconds = time.perf_counter() - began
            return DetectionResult(name, choice.setting, None, seconds, str(error))
        notes, seconds = tuple(detector.notes), time.perf_counter() - began
        return DetectionResult(name, choice.setting, scores, seconds, None, notes)

    results = [tried(s, choice) for s in spec.datasets for choice in spec.choices["filter_bank"]]
    if all(result.error for result in results):
        raise TexloomError(f"{results[0].bank.label}: {results[0].error}")
    return DetectionResults(results, spec.resolved, versions, spec.title)
