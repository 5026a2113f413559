"""From arrays to a DataFrame."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from texloom._utils.arrays import Array
from texloom.errors import DataWarning, ImageError, TexloomError
from texloom.features import Extractor, Objects, fit
from texloom.images.decoded import masked
from texloom.images.file_info import FileInfo, tagged
from texloom.images.image_set import ImageSet
from texloom.images.raw_values import RawValues
from texloom.images.stack import Stack
from texloom.images.volume import Volume
from texloom.plugins.resolve import Describer, choose_descriptor
from texloom.tables.rows import Rows, joined
from texloom.tables.settings import settings_of
from texloom.tables.table import Table

if TYPE_CHECKING:
    import pandas


def measure(
    image: Array | Volume,
    labels: Array | Volume,
    descriptor: Describer = "radiomics",
    *,
    spacing: float | Sequence[float] | None = None,
    channels: Sequence[str] | None = None,
    n_jobs: int | None = None,
) -> pandas.DataFrame:
    """Measure each object of a label image or volume.

    Parameters
    ----------
    image
        An array of the labels' shape, with any channels on a last axis; or a `Volume`.
    labels
        Whole numbers, in 2-D or 3-D: 0 for the background, and one for each object.
    descriptor
        A name, a descriptor, or a list to join. Unless it is fitted, a copy is fitted on the
        objects.
    spacing
        The size of a pixel or voxel: one number, or one for each axis of the labels.
    channels
        Their names. Without names, three channels of a 2-D image are taken for colour.
    n_jobs
        Threads; by default every core.

    Returns
    -------
    pandas.DataFrame
        A row for each object, indexed by its number: size, centroid, raw intensity and features.
        ``attrs["texloom"]`` holds the settings and versions.

    Examples
    --------
    >>> image, labels = np.arange(48).reshape(6, 8), np.zeros((6, 8), int)
    >>> labels[:3, :4], labels[3:, 4:] = 1, 7
    >>> cells = texloom.measure(image, labels, spacing=0.5)
    >>> cells.loc[7, ["area", "intensity_mean", "stat_max"]].tolist()
    [3.0, 37.5, 47.0]
    """
    chosen = choose_descriptor(descriptor, n_jobs, masked=True)
    labels = labels if isinstance(labels, Volume) else np.asanyarray(labels)
    volume = _as_volume(image, labels, spacing, channels)
    source: Array | Volume = volume
    is_flat = not isinstance(image, Volume) and len(labels.shape) == 2
    if is_flat and not isinstance(chosen.input_calibration(), RawValues):
        source = masked(np.asanyarray(image), np.asarray(labels) == 0)
        source = tagged(source, FileInfo(tuple(channels), color=False)) if channels else source
    skipped: list[ImageError] = []
    images = ImageSet([source], names=["the image"], on_error=skipped.append)
    try:
        extractor = Extractor.of(chosen) if hasattr(chosen, "calibration_") else fit(chosen, images)
        batches = list(extractor.describe(images, Objects([labels], spacing=volume.spacing)))
    except TexloomError:
        if not skipped:
            raise
        batches = []
    if not batches:
        raise skipped[0]
    if skipped:
        warnings.warn(f"{len(skipped):,} left out, such as {skipped[0]}", DataWarning, stacklevel=2)
    rows = joined([Rows.of(batch, [""]) for batch in batches])
    settings = settings_of(extractor.descriptor, "objects")
    table = Table.of(extractor.descriptor, extractor.names, settings, rows)
    return table.to_pandas().drop(columns="path").set_index("object")


def _as_volume(
    image: Array | Volume,
    labels: Array | Volume,
    spacing: float | Sequence[float] | None,
    channels: Sequence[str] | None,
) -> Volume:
    if (dimensions := len(labels.shape)) not in (2, 3):
        raise TexloomError(f"the labels should be a 2-D or 3-D array, not of shape {labels.shape}")
    if isinstance(image, Volume):
        volume = image
    elif np.shape(image)[:dimensions] != labels.shape:
        raise TexloomError(
            f"the image's shape is {np.shape(image)} and the labels' is {labels.shape}; "
            "they should be the same, with any channels last"
        )
    else:
        array = np.asanyarray(image)
        volume = Volume(array) if dimensions == 3 else Stack.of(array).as_volume(0)
    if spacing is not None:
        steps = np.ravel(spacing).tolist()
        if len(steps) not in (1, dimensions):
            raise TexloomError(f"spacing should be one number or {dimensions}, not {spacing}")
        volume = replace(volume, spacing=(steps * 3)[-3:])
    if channels is None:
        return volume
    count = len(volume.channel_names())
    if isinstance(channels, str) or not len(set(channels)) == len(channels) == count:
        raise TexloomError(
            f"channels should list a different name for each of the image's {count}, "
            f"not {channels!r}"
        )
    return replace(volume, channels=channels)
