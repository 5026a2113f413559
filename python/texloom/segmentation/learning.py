"""Learning from the very image that is to be segmented: from its labels, or by clustering."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from texloom._utils import kinds
from texloom._utils.outputs import check_outputs
from texloom._utils.progress import Progress
from texloom.errors import TexloomError
from texloom.features.windows import MAX_STEP, Part, check_length, part_of
from texloom.filters.base import FilterBank
from texloom.images.raster_files import open_raster
from texloom.segmentation.writing import Files

if TYPE_CHECKING:
    from texloom.descriptors.base import Descriptor
    from texloom.models.model import Model
    from texloom.segmentation.pixel_model import PixelModel


def check_ahead(
    image: Path,
    labels: Path | None,
    classes: Path,
    model: Path | None,
    *,
    probabilities: bool,
    step: int | None,
    part: Part | None,
    force: bool,
) -> None:
    """Refuse at once what writing `classes` and `model` would refuse after the wait for `learn`."""
    outputs = Files.beside(classes).outputs(probabilities)
    stored = kinds.stored("model", "segmenter")
    check_outputs([*outputs, (model, stored)], [image, labels], force=force)
    check_length("step", 1 if step is None else step, MAX_STEP)
    if part is not None:
        with open_raster(image) as raster:
            part_of(raster.shape, part)


def learn(
    image: Path,
    labels: Path | int,
    features: FilterBank | Descriptor | None,
    *,
    window: int | None,
    field: str | None,
    layer: str | None,
    background: bool,
    match_brightness: bool,
    n_jobs: int | None,
    progress: Progress,
) -> Model | PixelModel:
    """A classifier of pixels from a filter bank, or else one of windows.

    `labels` is a label image or polygons or, for windows, a number of clusters to find.
    """
    how: dict[str, Any] = {"n_jobs": n_jobs, "progress": progress}
    if isinstance(features, FilterBank):
        from texloom.segmentation.pixel_training import train_segmenter

        how |= {"background": background, "match_brightness": match_brightness}
        return train_segmenter([image], [labels], bank=features, field=field, layer=layer, **how)
    from texloom.segmentation import training

    if background:
        raise TexloomError("--background is for a classifier of pixels, not of windows")
    how |= {"descriptor": features} | ({} if window is None else {"window": window})
    if isinstance(labels, int):
        return training.cluster(image, labels, **how)
    return training.train_on_raster(image, labels, field=field, layer=layer, **how)
