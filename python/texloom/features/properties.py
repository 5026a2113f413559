"""The size, centroid and raw intensity of objects, for region tables."""

from collections.abc import Sequence

import numpy as np

from texloom._utils.arrays import Array, Mask
from texloom.images.volume import Slices, Volume

Columns = dict[str, Array]


class Properties:
    """Gathers objects' pixels as they are cut out, and sums up many of them at once."""

    def __init__(self, image: Volume) -> None:
        self._image = image
        self._values = image.array.reshape(*image.shape, -1)
        self._waiting: dict[int, tuple[Slices, Array, Array]] = {}

    def add(self, position: int, box: Slices, inside: Mask) -> bool:
        """False if the object has no pixel."""
        places = inside.ravel().nonzero()[0]
        if len(places):
            self._waiting[position] = box, places, self._values[box][inside]
        return len(places) > 0

    def take(self, positions: Sequence[int], last: int) -> Columns:
        """The columns of some objects. All up to the `last` are forgotten."""
        chosen = [self._waiting[position] for position in positions]
        self._waiting = {k: pixels for k, pixels in self._waiting.items() if k > last}
        if not chosen:
            return {}
        boxes, places, values = zip(*chosen, strict=True)
        sizes = np.array([len(some) for some in places])
        centroids = _centroids(boxes, np.concatenate(places), sizes)
        return self._geometry(sizes, centroids) | self._intensities(np.concatenate(values), sizes)

    def _geometry(self, sizes: Array, centroids: Array) -> Columns:
        image = self._image
        is_flat = image.shape[0] == 1
        axes = "xy" if is_flat else "xyz"
        columns = {"pixels" if is_flat else "voxels": sizes}
        if image.spacing is not None:
            columns["area" if is_flat else "volume"] = sizes * np.prod(image.spacing[is_flat:])
            columns["unit"] = np.full(len(sizes), image.unit or "", object)
        columns |= {f"centroid_{axis}": centroids[2 - k] for k, axis in enumerate(axes)}
        if image.origin is not None:
            world = image.affine[:3, :3] @ centroids + image.affine[:3, 3:]
            columns |= {f"position_{axis}": world[k] for k, axis in enumerate(axes)}
        return columns

    def _intensities(self, values: Array, sizes: Array) -> Columns:
        starts, columns = np.cumsum(sizes) - sizes, {}
        for name, channel in zip(self._image.channel_names(), values.T, strict=True):
            known = np.isfinite(channel)
            channel = np.where(known, channel.astype(np.float64), np.nan)
            with np.errstate(invalid="ignore", over="ignore"):
                counts = np.add.reduceat(known, starts, dtype=np.int64)
                means = np.add.reduceat(np.where(known, channel, 0), starts) / counts
                squares = np.where(known, channel - means.repeat(sizes), 0) ** 2
                deviations = np.sqrt(np.add.reduceat(squares, starts) / counts)
            suffix = "" if name == "gray" else f"_{name}"
            columns |= {
                f"intensity_mean{suffix}": means,
                f"intensity_std{suffix}": deviations,
                f"intensity_min{suffix}": np.fmin.reduceat(channel, starts),
                f"intensity_max{suffix}": np.fmax.reduceat(channel, starts),
            }
        return columns


def _centroids(boxes: Sequence[Slices], places: Array, sizes: Array) -> Array:
    """Slice, row and column × objects, from the pixels' places in their objects' boxes."""
    corners = np.array([[part.start for part in box] for box in boxes]).T
    sides = np.array([[part.stop for part in box] for box in boxes]).T - corners
    sums = np.empty((3, len(sizes)))
    for axis in 2, 1, 0:
        places, along = np.divmod(places, sides[axis].repeat(sizes))
        sums[axis] = np.add.reduceat(along, np.cumsum(sizes) - sizes)
    return np.asarray(corners + sums / sizes)
