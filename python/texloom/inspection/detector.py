"""A trained defect detector, and what it finds in an image."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from texloom import persistence
from texloom._utils import notebook
from texloom._utils.arrays import Array, Floats, Levels
from texloom._utils.files import PathLike
from texloom._utils.progress import Progress, silent
from texloom.errors import ImageError, TexloomError
from texloom.filters.base import FilterBank
from texloom.filters.planes import Planes, enlarge
from texloom.images.boxes import Box
from texloom.images.image_set import Source
from texloom.images.pixel_size import PixelSize
from texloom.inspection.defects import CORE, Defect, DefectFinder
from texloom.inspection.evidence import STEP, Cues, Reference, combined
from texloom.inspection.threshold import GoodScores
from texloom.inspection.windows import ALL_MASKED, Scene, Window, open_scene, tiles
from texloom.parallel.ordered import in_order, thread_count

if TYPE_CHECKING:
    from texloom.features.inputs import OnError
    from texloom.inspection.evaluation import DetectionScores

FORMAT = "detector"

_DRIFT_IMAGES = 5
_DRIFT_BACKGROUND, _DRIFT_BRIGHTNESS = 1.5, 1.25


class Conditions(NamedTuple):
    """What most of an image is like, whatever its defects."""

    background: float
    """Its median distance from the good images' looks."""
    brightness: float

    @classmethod
    def median(cls, several: Sequence[Conditions]) -> Conditions:
        return several[0] if len(several) == 1 else cls(*np.median(several, axis=0).tolist())


class Piece(NamedTuple):
    """What is found in a tile."""

    tile: Box
    pixels: Levels
    """As the filter bank saw them."""
    heat: Planes
    conditions: Conditions | None
    """`None` if all of the tile is masked."""


@dataclass(frozen=True, eq=False)
class Inspection:
    """What `Detector.inspect` found in one image.

    Examples
    --------
    >>> from texloom.inspection import surface
    >>> detector = texloom.train_detector([surface("weave", seed)[0] for seed in range(8)])
    >>> found = detector.inspect(surface("weave", 99, defect="hole")[0])
    >>> found.defective, len(found.regions), found.heat.shape
    (True, 1, (256, 256))
    """

    score: float
    """The greatest heat. A typical good image scores 1."""
    threshold: float
    """For an image of this size."""
    heat: Planes = field(repr=False)
    """Height × width: how unusual each pixel is, and 0 where it is masked."""
    conditions: Conditions = field(repr=False)
    min_area: int = field(default=0, repr=False)
    pixel_size: PixelSize | None = field(default=None, repr=False)
    core: float = field(default=CORE, repr=False)

    @property
    def defective(self) -> bool:
        """Whether it has any of `regions`."""
        return self.score > self.threshold and (self.min_area <= 1 or bool(self.regions))

    @functools.cached_property
    def regions(self) -> list[Defect]:
        """Each defect's box, area and peak, the strongest first."""
        height, width = self.heat.shape
        finder = DefectFinder(width, self.threshold, self.core)
        for tile in tiles((height, width)) if self.score > self.threshold else ():
            finder.add(tile, self.heat[tile.slices])
        return finder.defects(self.min_area, self.pixel_size)

    def _repr_html_(self) -> str:
        from texloom.inspection.pictures import heat_thumbnail

        verdict = "defective" if self.defective else "good"
        caption = f"{verdict}: score {self.score:.2f}, threshold {self.threshold:.2f}"
        html = notebook.gallery([(heat_thumbnail(self.heat, self.threshold), caption)])
        rows = [(*one.box, one.area, one.unit, one.peak) for one in self.regions]
        header = "x", "y", "width", "height", "area", "unit", "peak"
        return html + (notebook.table(header, rows) if rows else "")


@dataclass(frozen=True, eq=False, repr=False)
class Detector:
    """Finds what good images of a surface do not show. `texloom.train_detector` makes one.

    Examples
    --------
    >>> from texloom.inspection import surface
    >>> detector = texloom.train_detector([surface("paper", seed)[0] for seed in range(8)])
    >>> detector.inspect(surface("paper", 99, defect="stain")[0]).defective
    True
    >>> detector.save("paper.model")
    >>> texloom.load_model("paper.model").threshold == detector.threshold
    True
    """

    VERSION: ClassVar[int] = 1

    bank: FilterBank
    references: Sequence[Reference]
    scales: Sequence[float]
    """What each cue reaches in good images."""
    good: GoodScores
    conditions: Floats
    """The least and the greatest `Conditions` of the good images."""
    threshold: float
    """An image is defective if it scores more. One larger than the good images gets a higher
    threshold, which keeps the rate of false alarms, unless the threshold was given."""
    false_alarms: float | None
    """The share of good images that the threshold is meant to flag; `None` if it was given."""
    min_area: int = 0
    """Regions of fewer pixels are not defects."""
    set_aside: Mapping[str, float] = field(default_factory=dict)
    """The training images that looked defective, by name, with their scores. It is not saved."""
    n_jobs: int | None = None
    core: float = CORE
    """The share of the greatest heat nearby from which a pixel counts towards a defect's area."""

    def inspect(self, image: Source, mask: PathLike | Array | None = None) -> Inspection:
        """Judge one image.

        Parameters
        ----------
        image
            A path or an array, of any size from 16 × 16, at the scale of the good images.
        mask
            A file or an array, which is black or false where the image is to be ignored.

        Returns
        -------
        Inspection
            Its `score`, whether it is `defective`, its `heat` and its `regions`.
        """
        with open_scene(image, mask) as scene, self.scan(scene) as pieces:
            heat, seen = np.empty(scene.raster.shape, np.float32), []
            for piece in pieces:
                if piece.heat.shape == heat.shape:
                    heat = piece.heat
                else:
                    heat[piece.tile.slices] = piece.heat
                seen += [piece.conditions] if piece.conditions else []
        threshold, size = self.threshold_for(heat.shape), scene.raster.pixel_size
        score, conditions = float(heat.max()), Conditions.median(seen)
        return Inspection(score, threshold, heat, conditions, self.min_area, size, self.core)

    def adjusted(
        self,
        *,
        false_alarms: float | None = None,
        threshold: float | None = None,
        min_area: int | None = None,
    ) -> Self:
        """A copy with another rule for what is a defect. Nothing is trained again.

        Parameters
        ----------
        false_alarms
            The share of good images that may be flagged.
        threshold
            In place of `false_alarms`: the score above which an image is defective.
        min_area
            The least size of a defect, in pixels.

        Returns
        -------
        Detector
        """
        changed = self
        if false_alarms is not None:
            if threshold is not None:
                raise TexloomError("give a threshold or a rate of false alarms, not both")
            threshold = self.good.threshold(false_alarms)
        elif threshold is not None and not 0 < threshold < math.inf:
            raise TexloomError(f"the threshold is a score above 0, not {threshold:g}")
        if threshold is not None:
            changed = replace(self, threshold=threshold, false_alarms=false_alarms)
        if min_area is not None and min_area < 0:
            raise TexloomError(f"the least area is a number of pixels, not {min_area}")
        return changed if min_area is None else replace(changed, min_area=min_area)

    def evaluate(
        self,
        folder: PathLike,
        *,
        truth: PathLike | None = None,
        masks: PathLike | None = None,
        on_error: OnError = None,
        progress: Progress = silent,
    ) -> DetectionScores:
        """Score the detector on good and defective images that it has not seen.

        Parameters
        ----------
        folder
            In MVTec's layout, or its ``test`` folder: ``good``, and a folder for each kind of
            defect.
        truth
            The folder of the defects' masks; by default ``ground_truth``, beside ``test``.
        masks
            A folder with a mask of the part in each image, or one mask for all. Black is ignored.
        on_error
            Told of each image that is skipped. Without it, such an image raises.

        Returns
        -------
        DetectionScores
        """
        from texloom.inspection.evaluation import evaluate

        return evaluate(self, folder, truth, masks, on_error, progress)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the detector to a file.

        Parameters
        ----------
        path : path
            The file to write, for `texloom.load_model`.
        force : bool, default False
            Replace the file even if it is not an earlier detector.
        """
        content = {
            "bank": persistence.pack(self.bank),
            "features": self.bank.get_feature_names_out().tolist(),
            "references": [reference.pack() for reference in self.references],
            "scales": list(self.scales),
            "good_scores": self.good.scores,
            "area": self.good.area,
            "conditions": self.conditions,
            "threshold": self.threshold,
            "false_alarms": self.false_alarms,
            "min_area": self.min_area,
            "core": self.core,
        }
        persistence.write(path, FORMAT, self.VERSION, content, force=force)

    @classmethod
    def unpack(cls, tree: Mapping[str, Any], n_jobs: int | None) -> Self:
        """From the content of a file."""
        bank: FilterBank = persistence.create(tree["bank"]).set_state(tree["bank"]["state"])
        if bank.get_feature_names_out().tolist() != tree["features"]:
            raise TexloomError(
                f"the filter bank {tree['bank']['name']!r} no longer gives the features that it "
                "gave in training; install the version of that time, or train again"
            )
        references = [Reference.unpack(stored) for stored in tree["references"]]
        return cls(
            bank,
            references,
            tree["scales"],
            GoodScores(tree["good_scores"], tree["area"]),
            tree["conditions"],
            tree["threshold"],
            tree["false_alarms"],
            tree["min_area"],
            n_jobs=n_jobs,
            core=tree["core"],
        )

    def summary(self) -> str:
        """What ``texloom train --good-only`` prints."""
        scores = self.good.scores
        scored = f"score from {scores[0]:.2f} to {scores[-1]:.2f} when held out"
        lines = f"{len(scores):,} good images {scored}", f"threshold {self.rule}", *self.notes
        return "\n".join(lines)

    @property
    def notes(self) -> list[str]:
        """On the images that were set aside, and the `caveat`."""
        notes = [
            f"set aside {name}, which looks defective: it scores {score:.2f}"
            for name, score in self.set_aside.items()
        ]
        return [*notes, *filter(None, [self.caveat])]

    @property
    def rule(self) -> str:
        """The threshold, and where it comes from."""
        rate = f", for {100 * self.false_alarms:g}% false alarms" if self.false_alarms else ""
        size = f"; defects of at least {self.min_area:,} pixels" if self.min_area > 1 else ""
        return f"{self.threshold:.2f}{rate}{size}"

    @property
    def caveat(self) -> str | None:
        """What the good images support, if they are too few for the rate of false alarms."""
        if not self.false_alarms or self.false_alarms >= self.good.supported:
            return None
        return (
            f"{len(self.good.scores)} good images support a false-alarm rate of "
            f"{100 * self.good.supported:.2g}%, so the threshold for {100 * self.false_alarms:g}% "
            f"is extrapolated; that rate needs {math.ceil(1 / self.false_alarms) - 1:,} images"
        )

    def drift(self, batch: Sequence[Conditions]) -> str | None:
        """A warning, if most of a batch of images is unlike all the good ones."""
        if len(batch) < _DRIFT_IMAGES:
            return None
        background, brightness = Conditions.median(batch)
        least, most = (Conditions(*row) for row in self.conditions)
        if brightness * _DRIFT_BRIGHTNESS < least.brightness:
            how = "darker than"
        elif brightness > _DRIFT_BRIGHTNESS * most.brightness:
            how = "brighter than"
        elif background > _DRIFT_BACKGROUND * max(most.background, 1):
            how = "different in grain or tint from"
        else:
            return None
        return (
            f"the batch has drifted: most of its images are {how} all the good ones; check the "
            "light, the focus and the material, or train again"
        )

    def threshold_for(self, shape: Sequence[int]) -> float:
        """The threshold for an image of this height and width."""
        return self.threshold + (self.good.allowance(math.prod(shape)) if self.false_alarms else 0)

    @contextmanager
    def scan(self, scene: Scene, progress: Progress = silent) -> Iterator[Iterator[Piece]]:
        """The heat of each of a scene's tiles, in reading order and in bounded memory."""

        def some_valid(pieces: Iterator[Piece]) -> Iterator[Piece]:
            any_valid = False
            for piece in pieces:
                any_valid |= piece.conditions is not None
                yield piece
            if not any_valid:
                raise ImageError(ALL_MASKED)

        work, boxes = functools.partial(self._piece, scene), scene.tiles
        if len(boxes) == 1:
            yield some_valid(map(work, boxes))
            return
        threads = thread_count(self.n_jobs)
        with in_order(work, boxes, threads, progress, "inspecting", portable=True) as pieces:
            yield some_valid(pieces)

    def __repr__(self) -> str:
        return f"<Detector of {len(self.good.scores):,} good images, threshold {self.rule}>"

    def _piece(self, scene: Scene, tile: Box) -> Piece:
        if (window := scene.window(self.bank, tile)) is None:
            return Piece(
                tile, np.zeros((*tile.shape, 1), np.uint8), np.zeros(tile.shape, np.float32), None
            )
        cues = Cues.of(self.references, window.features, window.shape)
        heat = at_pixels(combined(cues.maps, self.scales), window)
        pixels = window.image.pixels[window.tile.slices]
        return Piece(tile, pixels, heat, Conditions(cues.background, window.brightness))


def at_pixels(values: Planes, window: Window) -> Planes:
    """A window's evidence at each pixel of its tile, and 0 at those that are masked."""
    enlarged, valid = enlarge(values, STEP, window.shape)[window.tile.slices], window.image.valid
    return enlarged if valid is None else enlarged * valid[window.tile.slices]
