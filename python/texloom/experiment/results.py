"""What a run returns: plain data, from which every output file is made."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from texloom._utils import notebook
from texloom._utils.arrays import Array, Floats, Integers
from texloom.evaluation import metrics
from texloom.evaluation.scores import Evaluation
from texloom.experiment.output_files import RESULT_COLUMNS

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, kw_only=True)
class Data:
    """A data set as it was scored. A sample is an image or a tile; skipped ones are not listed.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> (data,) = texloom.run({"dataset": "photos", "descriptors": "lbp"}).datasets
    >>> data.name, len(data.names), data.skipped
    ('photos', 48, {})
    """

    name: str
    protocol: str
    """leave_one_out, k_fold, holdout, split or retrieval."""
    protocol_parameters: dict[str, Any] = field(default_factory=dict)
    names: list[str] = field(repr=False)
    labels: Array = field(repr=False)
    """A string for each sample."""
    groups: Integers = field(repr=False)
    """A number for each sample. Samples that share one always stay in the same fold."""
    load: Callable[[int], Array] | None = field(default=None, repr=False)
    """A sample's raw pixels, as `read_image` gives them; `None` for a set without images."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason for each input that was left out, by name."""
    duplicates: list[list[str]] = field(default_factory=list)
    """The names of each set of identical samples."""
    fingerprint: str = ""
    """A hash of the pixels, labels and groups."""
    notes: list[str] = field(default_factory=list)
    """Sentences that a reader of the scores needs."""


@dataclass(frozen=True, kw_only=True)
class Setting:
    """One descriptor, reducer or classifier of a result.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> (result,) = texloom.run({"dataset": "photos", "descriptors": "lbp"}).results
    >>> result.descriptor.name, result.descriptor.parameters["points"]
    ('lbp', 8)
    """

    name: str
    parameters: dict[str, Any] = field(default_factory=dict)
    """All of them, defaults included. One that is tuned is ``{"tune": [values]}``."""
    label: str
    """The name with the parameters that the spec gave: ``pca(n_components=5)``."""
    family: str
    """The label without the grid's parameters, which a grid's members share."""
    grid: dict[str, Any] = field(default_factory=dict)
    """This member's value of each parameter that the spec gave as a grid."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Fold:
    """One split's outcome. Under leave-one-out, each group has one.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> spec = {"dataset": "photos", "descriptors": "lbp", "protocol": {"k_fold": {"folds": 2}}}
    >>> [len(fold.test) for fold in texloom.run(spec).results[0].folds]
    [24, 24]
    """

    test: Integers
    """The indices, in `Data.names`, of the tested samples or the queries."""
    predicted: Array
    """A label for each; in retrieval, that of the nearest indexed sample."""
    train_size: int
    repeat: int = 0
    """Folds of one repeat test no sample twice."""
    retrieved: Floats | None = None
    """In retrieval, the share of its class's indexed samples that each query found."""
    tuned: dict[str, Any] = field(default_factory=dict)
    """The values that tuning chose, by names such as ``classifier.n_neighbors``."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """One descriptor, reducer and classifier on one data set.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> (result,) = texloom.run({"dataset": "photos", "descriptors": "lbp"}).results
    >>> result.label, result.accuracy > 0.8
    ('lbp + lda', True)
    """

    data: Data = field(repr=False)
    descriptor: Setting
    reducer: Setting
    classifier: Setting | None
    """`None` in retrieval."""
    folds: list[Fold] = field(default_factory=list, repr=False)
    """Empty if it failed. All the results of a data set have the same splits, in the same order."""
    error: str | None = None
    feature_count: int | None = None
    seconds_per_image: float | None = None
    """What the descriptor took when its features were computed, even if they were cached since."""
    seconds: float = 0.0
    """Spent on fitting and predicting, over all folds."""
    features: Callable[[], Floats] | None = field(default=None, repr=False)
    """Gives the descriptor's table, a row for each sample, before any reducer. For pictures only:
    it is calibrated as for the first fold."""

    @property
    def settings(self) -> dict[str, Setting]:
        parts = {"descriptor": self.descriptor, "reducer": self.reducer}
        return parts if self.classifier is None else {**parts, "classifier": self.classifier}

    @property
    def label(self) -> str:
        return " + ".join(s.label for s in self.settings.values() if s.name != "none")

    @property
    def family(self) -> str:
        """The label that results share if they differ only in grid values."""
        return " + ".join(s.family for s in self.settings.values() if s.name != "none")

    @property
    def grid(self) -> dict[str, Any]:
        """The grid values, by names such as ``reducer.n_components``."""
        return {f"{kind}.{k}": v for kind, s in self.settings.items() for k, v in s.grid.items()}

    @property
    def tested(self) -> Integers:
        """The indices of the tested samples, fold after fold; repeats test some again."""
        return np.concatenate([fold.test for fold in self.folds])

    @property
    def truth(self) -> Array:
        return self.data.labels[self.tested]

    @property
    def predicted(self) -> Array:
        return np.concatenate([fold.predicted for fold in self.folds])

    @property
    def accuracy(self) -> float | None:
        """The share of right predictions; `None` in retrieval, or if it failed."""
        if not self.folds or self.classifier is None:
            return None
        return float(np.mean(self.predicted == self.truth))

    @property
    def retrieval_rate(self) -> float | None:
        shares = [fold.retrieved for fold in self.folds if fold.retrieved is not None]
        return float(np.concatenate(shares).mean()) if shares else None

    @property
    def score(self) -> float | None:
        """The accuracy or the retrieval rate."""
        return self.retrieval_rate if self.classifier is None else self.accuracy

    def evaluation(self) -> Evaluation:
        """The scores of its predictions. In retrieval, those are the nearest images' classes."""
        classes, codes = np.unique(self.data.labels, return_inverse=True)
        tested, predicted = self.tested, classes.searchsorted(self.predicted)
        counts = {"folds": len(self.folds), "samples": len(np.unique(tested))}
        return Evaluation.of(classes, codes[tested], predicted, self.data.groups[tested], **counts)

    def scores(self) -> dict[str, Any]:
        """As in results.json, if it did not fail. TR, the true recognition rate, is the recall."""
        if self.classifier is None:
            groups, samples = self.data.groups[self.tested], len(np.unique(self.tested))
            rates = zip(np.unique(self.truth).tolist(), self.by_class().tolist(), strict=True)
            return {
                "retrieval_rate": self.retrieval_rate,
                "retrieval_interval": metrics.interval(self.outcomes(), groups, samples),
                "class_retrieval_rate": dict(rates),
            }
        scored = self.evaluation()
        return {
            "accuracy": scored.accuracy,
            "accuracy_interval": scored.interval,
            "balanced_accuracy": scored.balanced_accuracy,
            "hter": float(np.mean(list(scored.hter.values()))),
            "class_tr": scored.recall,
            "class_hter": scored.hter,
        }

    def record(self, number: int) -> dict[str, Any]:
        """Its entry in results.json, where it has this number."""
        score = "accuracy" if self.classifier else "retrieval_rate"
        record = {
            "result": number,
            "dataset": self.data.name,
            "protocol": self.data.protocol,
            "descriptor": self.descriptor.name,
            "reducer": self.reducer.name,
            "classifier": self.classifier.name if self.classifier else None,
            "label": self.label,
            **({score: None} if self.error else self.scores()),
            "error": self.error,
            "grid": self.grid,
            "parameters": {kind: setting.parameters for kind, setting in self.settings.items()},
            "features": self.feature_count,
            "seconds_per_image": self.seconds_per_image,
            "seconds": self.seconds,
        }
        if self.folds and self.data.protocol != "leave_one_out":
            record["fold_scores"] = self.by_fold().tolist()
        if any(fold.tuned for fold in self.folds):
            record["tuned"] = [fold.tuned for fold in self.folds]
        return record

    def outcomes(self) -> Floats:
        """For each of `tested`: 1 if right and 0 if wrong, or in retrieval the share found."""
        if self.classifier is None:
            return np.concatenate([f.retrieved for f in self.folds if f.retrieved is not None])
        return (self.predicted == self.truth).astype(float)

    def by_fold(self) -> Floats:
        """Each fold's score."""
        sizes = [len(fold.test) for fold in self.folds]
        return metrics.means_by(self.outcomes(), np.repeat(np.arange(len(sizes)), sizes))

    def by_class(self) -> Floats:
        """The score of each class that was tested, in the order of their names."""
        return metrics.means_by(self.outcomes(), np.unique(self.truth, return_inverse=True)[1])


@dataclass(frozen=True, eq=False, kw_only=True)
class Results:
    """What `texloom.run` returns. A notebook shows it as a table.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> results = texloom.run({"dataset": "photos", "descriptors": ["color_stats", "lbp"]})
    >>> max(results.results, key=lambda result: result.score).label
    'lbp + lda'
    """

    results: list[Result]
    """In the spec's order: by data set, descriptor, reducer, then classifier."""
    datasets: list[Data]
    spec: dict[str, Any]
    """With every default filled in. As YAML, it repeats the run."""
    versions: dict[str, str]
    title: str = "Experiment"

    def of(self, data: Data) -> list[Result]:
        """The results on one of `datasets`."""
        return [result for result in self.results if result.data is data]

    def table(self) -> tuple[list[str], list[list[Any]]]:
        """The header and rows of results.csv."""
        axes = list(dict.fromkeys(axis for result in self.results for axis in result.grid))
        rows = []
        for number, result in enumerate(self.results, 1):
            record = result.record(number)
            bounds = record.get("accuracy_interval") or record.get("retrieval_interval") or ()
            record.update(zip(("low", "high"), bounds, strict=False))
            rows.append([*map(record.get, RESULT_COLUMNS), *map(result.grid.get, axes)])
        return [*RESULT_COLUMNS, *axes], rows

    def to_pandas(self) -> pd.DataFrame:
        """A row for each result, with the columns of results.csv."""
        import pandas as pd

        header, rows = self.table()
        return pd.DataFrame(rows, columns=header)

    def _repr_html_(self) -> str:
        return "".join(
            notebook.table(
                ["Method", "Score", "Features", "Error"],
                (
                    [one.label, one.score, one.feature_count, one.error]
                    for one in sorted(self.of(data), key=lambda one: -(one.score or 0))
                ),
                f"{data.name}: {len(data.names):,} images, {data.protocol}",
            )
            for data in self.datasets
        )
