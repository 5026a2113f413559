"""The columns of a region table that come before the features."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from texloom._utils.arrays import Array, Floats
from texloom.images.volume import Volume

if TYPE_CHECKING:
    from texloom.images.outlines import Outlines

Columns = dict[str, Array]

ATTRIBUTE = "attribute:"
"""Starts the key of a polygon's own attribute, which could have any name."""

GEOMETRY, CRS = "polygon:wkb", "polygon:crs"


def properties_of(objects: "Outlines", image: Volume, transform: Any = None) -> Columns:
    """`transform` takes a picture's pixels to a map's coordinates, as rasterio's does."""
    columns = {ATTRIBUTE + name: _typed(values) for name, values in objects.attributes.items()}
    columns |= _geometry(objects.shapes[:, 0], objects.shapes[:, 1:4].T, image, transform)
    for channel, name in enumerate(image.channel_names()):
        for column, statistic in enumerate(("mean", "std", "min", "max")):
            key = f"intensity_{statistic}" + ("" if name == "gray" else f"_{name}")
            columns[key] = objects.intensities[:, channel, column]
    if objects.polygons is not None:
        wkb, crs = objects.polygons
        columns |= {GEOMETRY: wkb, CRS: np.full(len(wkb), crs, object)}
    return columns


def _geometry(sizes: Floats, centroids: Floats, image: Volume, transform: Any) -> Columns:
    is_flat = image.shape[0] == 1
    axes = "xy" if is_flat else "xyz"
    columns: Columns = {"pixels" if is_flat else "voxels": sizes.astype(np.int64)}
    if image.spacing is not None:
        columns["area" if is_flat else "volume"] = sizes * image.voxel_size
    if image.unit is not None:
        columns["unit"] = np.full(len(sizes), image.unit, object)
    columns |= {f"centroid_{axis}": centroids[2 - k] for k, axis in enumerate(axes)}
    if transform is not None:
        # A map's transform starts at the first pixel's corner, and a centroid at its centre.
        matrix = np.reshape(transform, (3, 3))[:2]
        world = matrix[:, :2] @ (centroids[:0:-1] + 0.5) + matrix[:, 2:]
    elif image.origin is not None:
        world = image.affine[:3, :3] @ centroids + image.affine[:3, 3:]
    else:
        return columns
    return columns | {f"position_{axis}": row for axis, row in zip("xyz", world, strict=False)}


def _typed(values: Sequence[object]) -> Array:
    """Numbers if all that are given are numbers, and otherwise text or `None`."""
    kinds = set(map(type, values))
    if kinds in ({bool}, {int}) and (exact := np.array(values)).dtype.kind in "bi":
        return exact
    if kinds <= {bool, int, float, type(None)}:
        return np.array(values, np.float64)
    return np.array([None if value is None else str(value) for value in values], object)
