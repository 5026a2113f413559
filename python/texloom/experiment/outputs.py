"""A run's results as files."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from texloom._utils.files import PathLike, atomic, together, write_csv
from texloom.experiment.output_files import PREDICTION_COLUMNS, check_folder
from texloom.experiment.report import write_report
from texloom.experiment.results import Data, Results
from texloom.experiment.significance import compare

FORMAT = 1
"""Of results.json. Keys may be added under it; none is removed or changes its meaning."""


def summary(results: Results) -> dict[str, Any]:
    """Give a run's scores, intervals and significance tests as plain values.

    Parameters
    ----------
    results : Results
        What `texloom.run` returned.

    Returns
    -------
    dict
        The content of results.json.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> results = texloom.run({"dataset": "photos", "descriptors": "lbp"})
    >>> texloom.experiment.summary(results)["results"][0]["features"]
    10
    """
    return {
        "format": FORMAT,
        "title": results.title,
        "results": [result.record(number) for number, result in enumerate(results.results, 1)],
        "comparisons": [dataclasses.asdict(comparison) for comparison in compare(results)],
        "datasets": [_about(data) for data in results.datasets],
        "spec": results.spec,
        "versions": results.versions,
    }


def write_outputs(results: Results, folder: PathLike, *, force: bool = False) -> None:
    """Write results.json, results.csv, predictions.csv and the report: all of them, or none.

    `force` replaces files of those names that are not an earlier run's.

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
    >>> texloom.experiment.write_outputs(results, "results")
    """
    check_folder(folder, force=force)
    with together():
        _write_tables(results, Path(folder))
        write_report(results, folder, force=force)


def _write_tables(results: Results, folder: Path) -> None:
    tree = summary(results)
    with atomic(folder / "results.json") as draft:
        draft.write_text(json.dumps(tree, indent=1, allow_nan=False) + "\n")

    write_csv(folder / "results.csv", *results.table())
    write_csv(folder / "predictions.csv", PREDICTION_COLUMNS, _predictions(results))


def _about(data: Data) -> dict[str, Any]:
    return {
        "name": data.name,
        "protocol": {data.protocol: data.protocol_parameters},
        "images": len(data.names),
        "groups": len(np.unique(data.groups)),
        "classes": np.unique(data.labels).tolist(),
        "fingerprint": data.fingerprint,
        "skipped": data.skipped,
        "duplicates": data.duplicates,
        "notes": data.notes,
    }


def _predictions(results: Results) -> Iterator[list[object]]:
    for number, result in enumerate(results.results, 1):
        data, labels = result.data, result.data.labels.tolist()
        for index, fold in enumerate(result.folds):
            start = [number, data.name, fold.repeat + 1, index + 1]
            shares = [""] * len(fold.test) if fold.retrieved is None else fold.retrieved.tolist()
            for i, *cells in zip(fold.test.tolist(), fold.predicted.tolist(), shares, strict=True):
                yield [*start, data.names[i], labels[i], *cells]
