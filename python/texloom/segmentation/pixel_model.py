"""A trained classifier of pixels, and its file."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from texloom import persistence
from texloom._utils.progress import Progress, silent
from texloom.errors import TexloomError
from texloom.segmentation.brightness import Lighting
from texloom.segmentation.familiarity import Familiarity
from texloom.segmentation.legend import Legend
from texloom.segmentation.network import Network
from texloom.segmentation.scores import PixelScores

if TYPE_CHECKING:
    from texloom._utils.arrays import Array
    from texloom._utils.files import PathLike
    from texloom.features.inputs import OnError
    from texloom.filters.base import FilterBank


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class PixelModel:
    """Gives every pixel a class. Made by `train_segmenter` or `load_model`; `segment` applies it.

    Examples
    --------
    >>> image = np.repeat(np.uint8([[60, 180]] * 40), 20, axis=1)
    >>> strokes = np.zeros((40, 40), np.uint8)
    >>> strokes[:, 5], strokes[:, 35] = 1, 2
    >>> texloom.train_segmenter([image], [strokes]).classes.tolist()
    [1, 2]
    """

    VERSION: ClassVar[int] = 1
    """Of its file."""

    classes: Array
    """As the labels gave them: numbers, colours, or the names of polygons."""
    legend: Legend
    """Each class's name, its number in a raster, and its colour."""
    evaluation: PixelScores
    """On marked pixels that were held out."""
    bank: FilterBank
    """Fitted: it holds the bands and their range."""
    network: Network
    fine: list[int]
    """The indices in `classes` of those whose regions are too small to be smoothed."""
    lighting: Lighting | None
    """None if images are never brought to the training images' brightness."""
    familiarity: Familiarity
    n_jobs: int | None = None

    def evaluate(
        self,
        images: Any,
        truth: Any = None,
        *,
        field: str | None = None,
        layer: str | None = None,
        on_error: OnError = None,
        progress: Progress = silent,
    ) -> PixelScores:
        """Segment images, and compare the result with a reference.

        Parameters
        ----------
        images : path, array or list
            A folder, one image, or several.
        truth : path, array or list
            For each image, a mask, a reference raster, or a file of points or polygons.
        field, layer, on_error, progress : optional
            As in `texloom.segmentation.evaluate`.

        Returns
        -------
        PixelScores
            The overlap (IoU) and accuracy of each class.
        """
        from texloom.segmentation.assessment import evaluate

        return evaluate(
            self, images, truth, field=field, layer=layer, on_error=on_error, progress=progress
        )

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model atomically, as JSON and arrays.

        Parameters
        ----------
        path : path
            The file to write, for `texloom.load_model`.
        force : bool, default False
            Replace the file even if it is not an earlier model.
        """
        scores, familiarity = self.evaluation, self.familiarity
        content = {
            "bank": persistence.pack(self.bank),
            "features": feature_names(self.bank),
            "classes": self.classes,
            "names": self.legend.names,
            "values": self.legend.values,
            "colors": self.legend.colors,
            "hidden_layer": self.network.hidden,
            "output_layer": self.network.output,
            "fine_classes": self.fine,
            "brightness": self.lighting
            and {"blocks": self.lighting.blocks, "depth": self.lighting.depth},
            "familiarity": {
                "centre": familiarity.centre,
                "scale": familiarity.scale,
                "prototypes": familiarity.prototypes,
                "limits": familiarity.limits,
            },
            "score": {
                "confusion": scores.confusion,
                "heading": scores.heading,
                "notes": list(scores.notes),
            },
        }
        persistence.write(path, "segmenter", self.VERSION, content, force=force)

    @classmethod
    def unpack(cls, tree: Mapping[str, Any], n_jobs: int | None = None) -> Self:
        """From the content of a file that `save` wrote."""
        bank = persistence.create(tree["bank"]).set_state(tree["bank"]["state"]).validated()
        if feature_names(bank) != tree["features"]:
            raise TexloomError(
                f"the filter bank {tree['bank']['name']!r} gives other features than when the "
                "file was saved; install the version of that time, or train again"
            )
        familiar, score, light = tree["familiarity"], tree["score"], tree["brightness"]
        legend = Legend(tree["names"], tree["values"], tree["colors"])
        layers = [
            np.ascontiguousarray(tree[f"{k}_layer"], np.float32) for k in ("hidden", "output")
        ]
        model = cls(
            classes=tree["classes"],
            legend=legend,
            evaluation=PixelScores(
                legend.names, score["confusion"], score["heading"], score["notes"], strokes=True
            ),
            bank=bank,
            n_jobs=n_jobs,
            network=Network(*layers),
            fine=tree["fine_classes"],
            lighting=light and Lighting(light["blocks"].reshape(-1, 2), light["depth"]),
            familiarity=Familiarity(
                familiar["centre"], familiar["scale"], familiar["prototypes"], familiar["limits"]
            ),
        )
        model._check(len(tree["features"]))
        return model

    def __repr__(self) -> str:
        return f"<PixelModel of {len(self.classes)} classes: {', '.join(self.legend.names[:8])}>"

    def _check(self, features: int) -> None:
        """Parts that do not fit together show on loading, as damage, and not at the first image."""
        count, units = len(self.classes), len(self.network.hidden)
        sizes = {len(self.legend.names), len(self.legend.values), len(self.legend.colors)}
        shapes = self.network.hidden.shape, self.network.output.shape
        fits = sizes == {count} and shapes == ((units, features + 1), (count, units + 1))
        if not fits or not set(self.fine) <= set(range(count)):
            raise ValueError("its layers and classes do not fit together")
        self.familiarity.unfamiliar(np.zeros((1, features), np.float32))


def feature_names(bank: FilterBank) -> list[str]:
    return bank.feature_names(bank.calibration_.layer_names() or ())
