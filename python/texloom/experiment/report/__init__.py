"""A run as one self-contained page, with its tables as LaTeX and its figures as SVG."""

from __future__ import annotations

from pathlib import Path

import yaml

from texloom._utils.files import PathLike, atomic, together
from texloom.evaluation.report import html
from texloom.experiment.output_files import check_folder, figures_in
from texloom.experiment.report import latex
from texloom.experiment.report.sections import Section, across_datasets
from texloom.experiment.results import Results
from texloom.experiment.significance import LEVEL, compare


def write_report(results: Results, folder: PathLike, *, force: bool = False) -> None:
    """Write report.html, table.tex and the SVG figures, in place of those of an earlier run.

    Parameters
    ----------
    results : Results
        What `texloom.run` returned.
    folder : path
        Where to write. It is made if need be.
    force : bool, default False
        Replace files even if an earlier run did not write them.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> results = texloom.run({"dataset": "photos", "descriptors": "lbp"})
    >>> texloom.experiment.report.write_report(results, "results")
    """
    check_folder(folder, force=force, report_only=True)
    comparisons = compare(results)
    sections = [
        Section(number, data, results.of(data), comparisons)
        for number, data in enumerate(results.datasets, start=1)
    ]
    context = {
        "results": results,
        "spec": yaml.safe_dump(
            results.spec, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
        "level": LEVEL,
        "sections": sections,
        "overviews": across_datasets(sections),
        "overall_tests": [comparison for comparison in comparisons if comparison.dataset is None],
    }
    files = {f.file: f.svg for section in sections for f in section.figures.values()}
    files |= {
        "table.tex": latex.tables(context),
        "report.html": html(__name__, "report.html", context),
    }
    with together() as outputs:
        for name, text in files.items():
            with atomic(Path(folder, name)) as draft:
                draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        for path in figures_in(folder):
            if f"figures/{path.name}" not in files:
                outputs.remove(path)
