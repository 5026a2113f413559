"""A trained classifier of images, and its file."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from texloom import persistence
from texloom._utils import kinds
from texloom._utils.arrays import Array, Floats
from texloom._utils.files import PathLike
from texloom._utils.outputs import check_outputs
from texloom._utils.progress import Progress, silent
from texloom._utils.spilled import SpilledTable
from texloom.descriptors.base import Descriptor
from texloom.errors import TexloomError
from texloom.evaluation.pipeline import Pipeline
from texloom.evaluation.scores import Evaluation as Evaluation
from texloom.features import Extractor, Tiles
from texloom.images.fills import stated_values
from texloom.images.image_set import Images, ImageSet, Source
from texloom.images.raw_values import RawValues
from texloom.models import image_statistics
from texloom.models.checks import check_classes, check_folds, checked_rows, coded
from texloom.models.confidence import Calibrator
from texloom.models.judging import judge_images, judge_rows
from texloom.models.masks import checked_masks, warn_of_unmasked
from texloom.models.novelty import NoveltyDetector
from texloom.models.predictions import Prediction, Predictions, check_min_confidence
from texloom.models.profile import Profile
from texloom.plugins.builtin import DEFAULT_CLASSIFIER

if TYPE_CHECKING:
    from texloom.datasets.augmentation import Copies
    from texloom.datasets.labels import Rule
    from texloom.features.inputs import OnError

FOLDS = 10

_TILED_ABOVE = 2
"""Times the area of the largest training image."""


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Model:
    """Gives images a label, a confidence and a novelty. Made by `train`, `fit` or `load_model`.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> model = texloom.train("photos", descriptor="lbp", augment="none")
    >>> model.predict([texloom.synthetic.texture("sand", 99)]).labels.tolist()
    ['sand']
    """

    VERSION: ClassVar[int] = 2
    """Of its file."""

    descriptor: Descriptor
    """Fitted: it holds the bands, colour space and value range."""
    evaluation: Evaluation
    """The scores from training."""
    window: tuple[int, int] | None = None
    """The height and width of a typical training image."""
    resize: int | tuple[int, int] | None = None
    """The shorter side, or the width and height, that images are given first."""
    pipeline: Pipeline
    detector: NoveltyDetector
    calibrator: Calibrator
    profile: Profile | None = None
    """What the training images looked like. Without one, every image is judged whole and alone."""
    masked: bool = False
    """Whether it was trained with `masks`, and so expects its images to be masked."""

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
        cautious: bool | None = None,
        copies: Copies | None = None,
        statistics: Floats | None = None,
        progress: Progress = silent,
    ) -> Self:
        """Train on a fitted descriptor's rows, and cross-validate.

        Parameters
        ----------
        descriptor
            The fitted descriptor that made the rows.
        rows, labels
            Each image's features, and its class.
        groups
            Rows of one group are held out together. By default, equal rows are.
        reducer, classifier
            Names or scikit-learn estimators, which are left unchanged.
        window, resize
            Kept as the attributes of those names.
        folds
            The number of cross-validation folds.
        unit
            What the score calls the rows.
        cautious
            Whether to hold out clusters of similar rows too. By default, if there are no `groups`.
        copies, statistics
            The rows of altered copies, and of `image_statistics.statistics`, as `train` has them.
        progress
            Called with each stage, and how much of it is done.

        Returns
        -------
        Model
            Trained on all the rows.
        """
        from threadpoolctl import threadpool_limits

        from texloom.datasets.groups import join
        from texloom.datasets.near_duplicates import equal_rows
        from texloom.evaluation.folds import fit_all, sample
        from texloom.models.fitting import cross_validate

        check_folds(folds)
        descriptor = Extractor.of(descriptor).descriptor
        width = len(descriptor.get_feature_names_out())
        table: Any = rows if isinstance(rows, SpilledTable) else checked_rows(rows, width)
        classes, codes = coded(labels, len(table), "labels")
        check_classes(classes.tolist())
        cautious = groups is None if cautious is None else cautious
        if groups is None:
            groups = join(len(table), equal_rows(table))
        sources = coded(groups, len(table), "groups")[1]
        pipeline = Pipeline.of(reducer, classifier, descriptor)
        progress("training", 0, 1)
        # Folds share out the cores. On tables of this size, BLAS threads mostly wait, and spin.
        with threadpool_limits(1, "blas"):
            fitted = fit_all(pipeline, table, codes, sources, copies)
            tested = cross_validate(
                pipeline,
                table,
                classes,
                codes,
                sources,
                copies=copies,
                folds=folds,
                cautious=cautious,
                unit=unit,
                threads=descriptor.threads,
                progress=progress,
            )
            some = sample(codes, table.shape[1])
            detector = NoveltyDetector.fit(table[some], codes[some])
        return cls(
            descriptor=descriptor,
            evaluation=tested.evaluation,
            window=(window, window) if isinstance(window, int) else window,
            resize=resize,
            pipeline=fitted,
            detector=detector,
            calibrator=tested.calibrator,
            profile=None if statistics is None else Profile.fit(statistics, codes, tested.novelty),
        )

    @property
    def classes(self) -> Array:
        """The labels that it can give."""
        return self.evaluation.classes

    def predict(self, images: Images, *, min_confidence: float = 0.0) -> Predictions:
        """Label several images.

        An image or a batch that is unlike the training images gets a lower confidence, and the
        reason. An image of over twice their area is classified in tiles.

        Parameters
        ----------
        images : list of paths or arrays
            For a folder, give `texloom.find_images` of it.
        min_confidence : float, default 0
            Below this confidence the model abstains: the label is `None`.

        Returns
        -------
        Predictions
            The ``labels``, ``confidence`` and ``novel`` flags, in the images' order.
        """
        check_min_confidence(min_confidence)
        if self.masked and isinstance(images, Sequence | np.ndarray):
            warn_of_unmasked(images)
        parts = [part for _, part in self.predict_batches(images)]
        found = (
            Predictions.joined(parts) if parts else self.predict_rows(np.empty((0, self._width)))
        )
        return found.abstaining(min_confidence) if min_confidence else found

    def predict_one(self, image: Source, *, min_confidence: float = 0.0) -> Prediction:
        """Label one image.

        Parameters
        ----------
        image : path or array
            Height × width, or height × width × bands.
        min_confidence : float, default 0
            Below this confidence the model abstains: the label is `None`.

        Returns
        -------
        Prediction
            It unpacks as ``label, confidence, novel, novelty``.
        """
        if self.masked:
            warn_of_unmasked([image])
        return self.predict(ImageSet.alone(image), min_confidence=min_confidence)[0]

    def predict_batches(
        self, images: Images, *, cache: bool = False, progress: Progress = silent
    ) -> Iterator[tuple[list[int], Predictions]]:
        """Label any number of images, in bounded memory.

        Parameters
        ----------
        images : list of paths or arrays
            As in `predict`.
        cache : bool, default False
            Whether to read and write the cache of features.
        progress : callable, optional
            Called with each stage, and how much of it is done.

        Yields
        ------
        indices : list of int
            The positions in `images` of one batch.
        predictions : Predictions
            Those of that batch.
        """
        images, extractor, tiles = self.resized(images), self._extractor, None
        # A descriptor of raw values measures one region of interest, whatever its size.
        is_tiled = not isinstance(extractor.calibration, RawValues)
        if is_tiled and self.profile and self.profile.largest and self.window:
            side = math.isqrt(math.prod(self.window))
            tiles = Tiles(side, "shift", above=_TILED_ABOVE * self.profile.largest)
        batches = extractor.describe(
            images, tiles, cache=cache, progress=progress, stage="predicting"
        )
        return judge_images(self, batches, len(images))

    def predict_rows(self, rows: ArrayLike) -> Predictions:
        """Label images from their features.

        Parameters
        ----------
        rows : array_like of shape (n_images, n_features)
            From the model's `descriptor`.

        Returns
        -------
        Predictions
            One for each row.
        """
        table = checked_rows(rows, self._width)
        return (
            judge_rows(self, table)
            if len(table)
            else judge_rows(self, self.detector.centre[None])[:0]
        )

    def resized(self, images: Images) -> ImageSet:
        """The images as the model's descriptor gets them."""
        images = images if isinstance(images, ImageSet) else ImageSet(images, memory=0)
        if self.resize is None:
            return images
        from texloom.images.pixels import resized

        nodata = stated_values([self._extractor.calibration.nodata])
        return images.through(functools.partial(resized, size=self.resize, nodata=nodata))

    def evaluate(
        self,
        folder: PathLike,
        *,
        truth: Rule | None = None,
        masks: PathLike | None = None,
        report: PathLike | None = None,
        training: PathLike | None = None,
        force: bool = False,
        on_error: OnError = None,
        progress: Progress = silent,
    ) -> Evaluation:
        """Score the model on labelled images that it has not seen.

        Parameters
        ----------
        folder
            Each image lies, at any depth, in a folder that is named after its class.
        truth
            Or else the labels, as a CSV file or a pattern on the file's name.
        masks
            A folder with a mask for each image, or one file for all. A model that was trained with
            masks needs them, or ``"none"``.
        report
            An HTML file in which to write the report. `force` lets it replace any other file.
        training
            The folder that the model learned from, for the report to show the nearest images in.
        on_error
            Called with the `ImageError` of each image that is left out. By default it is raised.
        progress
            Called with each stage, and how much of it is done.

        Returns
        -------
        Evaluation
            The accuracy, each class's recall, and the confusion matrix.

        Examples
        --------
        >>> texloom.synthetic.write_samples()
        >>> model = texloom.train("photos", descriptor="lbp", augment="none")
        >>> model.evaluate("photos").accuracy
        1.0
        """
        from texloom.models import scoring

        if training is not None and report is None:
            raise TexloomError("the training folder is only for the report; ask for one too")
        check_outputs([(report, kinds.REPORT)], [truth], force=force)
        masks = checked_masks(masks, needed=self.masked)
        given = scoring.read_folder(
            folder, self.classes, labels=truth, masks=masks, on_error=on_error
        )
        known = None
        if training is not None:
            known = scoring.read_training(training, self.classes, truth)
        evaluation, counted = scoring.score(self, given, progress=progress)
        if known is not None:
            evaluation.notes.extend(scoring.on_seen(counted, known, self.descriptor.threads))
        if report is not None:
            from texloom.models.report import write_report

            title = Path(folder).resolve().name
            write_report(report, title, self, evaluation, counted, known, progress)
        return evaluation

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model to a file, as JSON and arrays.

        Parameters
        ----------
        path : path
            The file to write, for `texloom.load_model`.
        force : bool, default False
            Replace the file even if it is not an earlier model.
        """
        content = {
            **persistence.pack_descriptor(self.descriptor),
            **self.pipeline.pack(),
            "window": self.window,
            "resize": self.resize,
            "evaluation": self.evaluation.pack(),
            "geometry": self.detector.pack(),
            **self.calibrator.pack(),
            "profile": self.profile and self.profile.pack(),
            "masked": self.masked,
        }
        persistence.write(path, "model", self.VERSION, content, force=force)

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
            calibrator=Calibrator.unpack(tree),
            profile=Profile.unpack(tree["profile"]) if tree.get("profile") else None,
            masked=tree.get("masked", False),
        )
        # Parts that do not fit together show now, as damage, and not at the first image.
        model.predict_rows(model.detector.centre[None])
        if profile := model.profile:
            profile.of_images(profile.deviations(profile.means, np.arange(len(model.classes))))
        return model

    def __repr__(self) -> str:
        parts = (self.descriptor, self.pipeline.reducer, self.pipeline.classifier)
        return f"<Model of {len(self.classes)} classes: {', '.join(map(repr, parts))}>"

    @property
    def _width(self) -> int:
        return len(self.detector.centre)

    @property
    def _extractor(self) -> Extractor[Descriptor]:
        extra = image_statistics.statistics if self.profile else None
        return dataclasses.replace(Extractor.of(self.descriptor), extra=extra)
