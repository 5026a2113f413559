"""A trained model, and its file."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from texloom import persistence
from texloom._utils.arrays import Array, Floats, Integers
from texloom._utils.files import PathLike
from texloom._utils.progress import Progress, silent
from texloom.descriptors.base import Descriptor
from texloom.errors import TexloomError
from texloom.evaluation.folds import fit_folds, group_folds, sample
from texloom.evaluation.pipeline import Pipeline, blocks
from texloom.evaluation.scores import Evaluation as Evaluation
from texloom.features import Extractor
from texloom.images.image_set import Images, ImageSet, Source
from texloom.models.confidence import Confidence, evidence
from texloom.models.held_out import HeldOut
from texloom.models.novelty import NoveltyDetector, thresholds
from texloom.models.predictions import Prediction, Predictions
from texloom.plugins.builtin import DEFAULT_CLASSIFIER

FOLDS, MAX_FOLDS = 10, 1000

MAX_CLASSES = 2000


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Model:
    """Gives images a label, a confidence and a novelty. Made by `train`, `fit` or `load_model`."""

    VERSION: ClassVar[int] = 1
    """Of its file."""

    descriptor: Descriptor
    """Fitted: it holds the bands, colour space and value range."""
    evaluation: Evaluation
    window: tuple[int, int] | None = None
    """The height and width of a typical training image."""
    resize: int | tuple[int, int] | None = None
    """The shorter side, or the width and height, that images are given first."""
    pipeline: Pipeline
    detector: NoveltyDetector
    confidence: Confidence
    thresholds: Floats
    """Of the detector's two outlier scores."""

    @classmethod
    def fit(
        cls,
        descriptor: Descriptor,
        rows: ArrayLike,
        labels: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        reducer: Any = "none",
        classifier: Any = DEFAULT_CLASSIFIER,
        window: int | tuple[int, int] | None = None,
        resize: int | tuple[int, int] | None = None,
        folds: int = FOLDS,
        unit: str = "images",
        progress: Progress = silent,
    ) -> Self:
        """Train on a fitted descriptor's rows, and cross-validate.

        Rows of one group are held out together; without `groups`, equal rows are. The reducer and
        classifier are names or scikit-learn estimators, which are left unchanged. `unit` is what
        the score calls the rows.
        """
        from texloom.datasets.groups import join
        from texloom.datasets.near_duplicates import equal_rows

        check_folds(folds)
        descriptor = Extractor.of(descriptor).descriptor
        table = _checked(rows, len(descriptor.get_feature_names_out()))
        classes, codes = coded(labels, len(table), "labels")
        check_classes(classes.tolist())
        if groups is None:
            groups = join(len(table), equal_rows(table))
        sources = coded(groups, len(table), "groups")[1]
        pipeline = Pipeline.of(reducer, classifier, descriptor)
        progress("training", 0, 1)
        fitted = pipeline.fitted(table, codes, sources)
        tests = group_folds(codes, sources, folds)
        held = HeldOut.of(fit_folds(pipeline, table, codes, sources, tests, progress), table, codes)
        scored, known = np.arange(len(codes) if tests else 0), held.known
        notes = _notes(codes, table.shape[1], tests, unit)
        evaluation = Evaluation.of(
            classes,
            codes[scored],
            held.predicted[scored],
            sources,
            folds=len(tests),
            notes=notes,
            unit=unit,
        )
        confidence = Confidence.fit(
            held.evidence[0, known],
            (held.predicted == codes)[known],
            held.evidence[1, known],
            (held.runner_up == codes)[known],
        )
        some = sample(codes, table.shape[1])
        return cls(
            descriptor=descriptor,
            evaluation=evaluation,
            window=(window, window) if isinstance(window, int) else window,
            resize=resize,
            pipeline=fitted,
            detector=NoveltyDetector.fit(table[some], codes[some]),
            confidence=confidence,
            thresholds=thresholds(held.outlier_scores[known]),
        )

    @property
    def classes(self) -> Array:
        return self.evaluation.classes

    def predict(self, images: Images) -> Predictions:
        """A prediction for each of a list of paths or arrays."""
        parts = [part for _, part in self.predict_batches(images)]
        return _joined(parts) if parts else self.predict_rows(np.empty((0, self._width)))

    def predict_one(self, image: Source) -> Prediction:
        return self.predict(ImageSet.alone(image))[0]

    def predict_batches(
        self, images: Images, *, cache: bool = False
    ) -> Iterator[tuple[list[int], Predictions]]:
        """`predict` in bounded memory: yields the places of some images, and their predictions."""
        images = images if isinstance(images, ImageSet) else ImageSet(images, memory=0)
        if self.resize is not None:
            from texloom.images.pixels import resized

            images = images.through(functools.partial(resized, size=self.resize))
        batches = Extractor.of(self.descriptor).describe(images, cache=cache)
        return ((batch.indices, self.predict_rows(batch.rows)) for batch in batches)

    def predict_rows(self, rows: ArrayLike) -> Predictions:
        """A prediction for each row of the descriptor's features."""
        table = _checked(rows, self._width)
        if not len(table):
            return Predictions(self.classes[:0], np.empty(0, np.intp), np.empty(0), np.empty(0))
        return _joined([self._predict(block) for block in blocks(table)])

    def save(self, path: PathLike) -> None:
        """Write the model atomically, as JSON and arrays."""
        content = {
            **persistence.pack_descriptor(self.descriptor),
            **self.pipeline.pack(),
            "window": self.window,
            "resize": self.resize,
            "evaluation": self.evaluation.pack(),
            "geometry": self.detector.pack(),
            "confidence": self.confidence.pack(),
            "alarms": self.thresholds,
        }
        persistence.write(path, "model", self.VERSION, content)

    @classmethod
    def unpack(cls, tree: Mapping[str, Any], n_jobs: int | None = None) -> Self:
        """From the content of its file."""
        descriptor = persistence.unpack_descriptor(tree).set_params(n_jobs=n_jobs).validated()
        window, resize = (
            tuple(size) if isinstance(size, list) else size
            for size in (tree["window"], tree["resize"])
        )
        model = cls(
            descriptor=descriptor,
            evaluation=Evaluation.unpack(tree["evaluation"]),
            window=window,
            resize=resize,
            pipeline=Pipeline.unpack(tree, descriptor),
            detector=NoveltyDetector.unpack(tree["geometry"]),
            confidence=Confidence.unpack(tree["confidence"]),
            thresholds=tree["alarms"],
        )
        # Parts that do not fit together show now, as damage, and not at the first image.
        model.predict_rows(model.detector.centre[None])
        return model

    def __repr__(self) -> str:
        parts = (self.descriptor, self.pipeline.reducer, self.pipeline.classifier)
        return f"<Model of {len(self.classes)} classes: {', '.join(map(repr, parts))}>"

    @property
    def _width(self) -> int:
        return len(self.detector.centre)

    def _predict(self, rows: Floats) -> Predictions:
        codes, probabilities = self.pipeline.classify(rows)
        squares, outlier_scores = self.detector.measure(rows)
        novelty = (outlier_scores / self.thresholds).max(axis=1)
        # The confidence was learned on known classes, and a novel row may be of none of them.
        chance = self.confidence.of(evidence(probabilities, squares, codes))
        return Predictions(self.classes[codes], codes, chance / np.maximum(novelty, 1), novelty)


def check_folds(folds: int) -> None:
    if not (isinstance(folds, int | np.integer) and 2 <= folds <= MAX_FOLDS):
        raise TexloomError(f"folds={folds}: it should be from 2 to {MAX_FOLDS}")


def check_classes(classes: Sequence[object]) -> None:
    if len(classes) < 2:
        raise TexloomError(f"two classes are needed, and the labels are {classes}")
    if len(classes) > MAX_CLASSES:
        raise TexloomError(
            f"the labels make {len(classes):,} classes, such as {classes[0]!r} and "
            f"{classes[1]!r}, and the limit is {MAX_CLASSES:,}"
        )


def _notes(codes: Integers, width: int, tests: list[Integers], unit: str) -> list[str]:
    if not tests:
        return [
            f"There is no score: no class has two separate {unit} or groups, so none can be held "
            "out. Every confidence is 0.5 or less, and nothing is flagged as novel."
        ]
    others = np.delete(codes, tests[0])
    if (size := len(sample(others, width))) == len(others):
        return []
    return [
        f"To bound memory, each fold learned from about {size:,} {unit}. "
        "The model learned from all, so it may do a little better."
    ]


def _checked(rows: ArrayLike, width: int) -> Floats:
    table = np.asarray(rows, np.float64)
    if table.ndim != 2 or table.shape[1] != width:
        raise TexloomError(f"expected rows of the descriptor's {width} features, not {table.shape}")
    if len(bad := np.flatnonzero(~np.isfinite(table).all(axis=1))):
        raise TexloomError(f"row {bad[0]} has a feature that is NaN or infinite; leave it out")
    return table


def coded(values: ArrayLike, count: int, what: str) -> tuple[Array, Array]:
    """The distinct values, and each one's place among them."""
    array = np.asarray(values)
    if array.shape != (count,):
        raise TexloomError(f"a list of {count} images needs a list of as many {what}")
    # As objects, since NumPy turns a NaN among names into the name "nan".
    for place, value in enumerate(np.asarray(values, object).tolist()):
        if value is None or str(value) in ("", "<NA>") or value != value:
            raise TexloomError(f"the {what} have no value for image {place}")
    # pandas hands over names as objects, which only pickle could save.
    return np.unique(np.array(array.tolist()), return_inverse=True)


def _joined(parts: Sequence[Predictions]) -> Predictions:
    return Predictions(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))
