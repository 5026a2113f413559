"""A stack of slices that knows where it lies."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, Self

import numpy as np

from texloom._utils.arrays import Array, Floats
from texloom._utils.limits import MAX_BANDS_READ
from texloom.errors import ImageError

_SAME_PLACE = 0.01
"""In voxels. Files round their coordinates differently."""

_NEARLY_WHOLE = 0.05
"""A NIfTI's slope and intercept can leave a mask's 0 and 1 a little off."""

COLOR = ("red", "green", "blue")

Slices = tuple[slice, ...]
Interpolation = Literal["linear", "cubic"]


@dataclass(frozen=True, eq=False)
class Volume:
    """A scan or a stack of slices, in its own units, perhaps with a region to measure.

    Every triple is in the order of the array's axes: slice, row, column. That is the order of
    SimpleITK's and tifffile's arrays, and the reverse of nibabel's.

    Parameters
    ----------
    array
        Slices × rows × columns, or slices × rows × columns × channels. NaN is left out.
    spacing
        The distance between voxels' centres along each axis, or `None` if it is not known.
    mask
        Slices × rows × columns, not 0 inside the region. By default the region is everything.
    origin
        The x, y and z of the first voxel's centre, if the volume has coordinates. Those of
        medical files are DICOM's: towards the patient's left, back and head.
    direction
        The x, y and z of a unit step along each axis. By default slices go along z, rows along y
        and columns along x.
    channels
        The channels' names.
    unit
        Of `spacing` and `origin`, such as "mm".

    Examples
    --------
    >>> import numpy as np
    >>> import texloom
    >>> scan = np.arange(60).reshape(3, 4, 5)
    >>> texloom.Volume(scan, spacing=(2.5, 0.7, 0.7), mask=scan > 9).shape
    (3, 4, 5)
    """

    array: Array = field(repr=False)
    spacing: Sequence[float] | None = None
    mask: Array | None = field(default=None, repr=False)
    _: KW_ONLY
    origin: Sequence[float] | None = None
    direction: Sequence[Sequence[float]] = ((0, 0, 1), (0, 1, 0), (1, 0, 0))
    channels: Sequence[str] | None = None
    unit: str | None = None

    def __post_init__(self) -> None:
        array = np.asanyarray(self.array)
        if (
            array.ndim not in (3, 4)
            or not array.size
            or math.prod(array.shape[3:]) > MAX_BANDS_READ
        ):
            raise ImageError(
                f"a volume is slices × rows × columns (× up to {MAX_BANDS_READ} channels), "
                f"not of shape {array.shape}"
            )
        if array.dtype.kind not in "buif":
            raise ImageError(f"a volume's values should be real numbers, not {array.dtype}")
        object.__setattr__(self, "array", with_nan(array))
        if self.mask is not None:
            object.__setattr__(self, "mask", _region(self.mask, self.shape))
        if self.spacing is not None:
            object.__setattr__(self, "spacing", _triple("spacing", self.spacing, above=0))
        if self.origin is not None:
            object.__setattr__(self, "origin", _triple("origin", self.origin, above=-np.inf))
        if not _are_axes(self.direction):
            raise ImageError("a volume's direction should be three independent unit vectors")
        if self.channels is not None and len(self.channels) != math.prod(array.shape[3:]):
            raise ImageError(f"a volume of shape {array.shape} needs a name for each channel")

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of slices, rows and columns."""
        return self.array.shape[:3]

    @property
    def affine(self) -> Floats:
        """The 4 × 4 matrix from (slice, row, column, 1) to (x, y, z, 1)."""
        matrix = np.eye(4)
        matrix[:3, :3] = np.transpose(self.direction) * np.array(self.spacing or (1, 1, 1))
        matrix[:3, 3] = self.origin or 0
        return matrix

    @property
    def voxel_size(self) -> float:
        """A voxel's volume, or in a lone slice a pixel's area. The axes may be sheared."""
        axes = slice(1 if self.shape[0] == 1 else 0, None)
        steps = np.array(self.direction, np.float64)[axes]
        steps /= np.linalg.norm(steps, axis=1, keepdims=True)
        # Rounded, so that axes at right angles give exactly the spacings' product.
        shear = round(math.sqrt(np.linalg.det(steps @ steps.T)), 6)
        return float(np.array(self.spacing or (1, 1, 1))[axes].prod()) * shear

    @property
    def nbytes(self) -> int:
        return self.array.nbytes + (0 if self.mask is None else self.mask.nbytes)

    def channel_names(self) -> list[str]:
        """As given, or else "gray" for one channel and ``band0``, ``band1`` … for several."""
        count = math.prod(self.array.shape[3:])
        return list(
            self.channels or (["gray"] if count == 1 else map("band{}".format, range(count)))
        )

    def middle_slice(self) -> Array:
        """The slice through the middle of the region, as a picture of the volume."""
        box = None if self.mask is None else bounding_box(self.mask)
        slices = range(self.shape[0])[box[0] if box else slice(None)]
        return np.asarray(self.array[slices[len(slices) // 2]])

    def with_mask(self, mask: "Volume | Array") -> Self:
        """A copy whose region is a mask's. A mask on another grid is aligned by its coordinates."""
        return replace(self, mask=self.aligned(mask) if isinstance(mask, Volume) else mask)

    def aligned(self, labels: "Volume") -> Array:
        """A mask's or label volume's numbers on this volume's grid, by nearest neighbour.

        It is refused if any of its voxels that are not 0 lie outside this volume.
        """
        slices, rows, columns = self.shape
        # By default tifffile marks an ImageJ stack's slices as channels. Up to 4 may be colour.
        if labels.array.shape == (1, rows, columns, slices) and slices > 4:
            labels = Volume(np.moveaxis(labels.array[0], 2, 0))
        if labels.array.shape[3:] not in ((), (1,)):
            raise ImageError(
                "it has several channels; save each region as a file, or if they are slices, "
                "save it with the axes ZYX"
            )
        numbers = _whole(_region(labels.array.reshape(labels.shape), labels.shape))
        if self.origin is None or labels.origin is None:
            if labels.shape != self.shape:
                raise ImageError(
                    f"the image is {_size(self)} and the mask is {_size(labels)}, "
                    "and without coordinates in both they cannot be aligned"
                )
            return numbers
        to_here = np.linalg.solve(self.affine, labels.affine)
        corners = _corners(tuple(slice(0, side) for side in labels.shape), 0)
        if labels.shape == self.shape:
            if np.abs(to_here @ corners - corners).max() < _SAME_PLACE:
                return numbers
            if np.array_equal(np.abs(labels.affine), Volume(numbers).affine):
                raise ImageError(
                    "the mask has the scan's size, but has lost its coordinates; "
                    "save it with the scan's spacing, origin and direction"
                )
        return _resampled(numbers, to_here, self.shape)


def bounding_box(mask: Array) -> Slices | None:
    """The least box that holds all that is not 0, at the cost of one quick pass."""
    box: Slices = ()
    for axis in range(mask.ndim):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        found = np.flatnonzero(mask[box].any(axis=others))
        if not len(found):
            return None
        box += (slice(int(found[0]), int(found[-1]) + 1),)
    return box


def with_nan(values: Array) -> Array:
    """A plain array, with NaN for whatever is masked."""
    if not np.ma.is_masked(values):
        return np.asarray(values)
    return np.ma.filled(values.astype(np.result_type(values, np.float32)), np.nan)


def _resampled(numbers: Array, to_here: Array, shape: tuple[int, ...]) -> Array:
    from scipy import ndimage

    aligned = np.zeros(shape, numbers.dtype)
    if (box := bounding_box(numbers)) is None:
        return aligned

    def outside(points: Floats) -> bool:
        positions = (to_here @ points)[:3].T
        return bool((np.abs(positions - (np.array(shape) - 1) / 2) > np.array(shape) / 2).any())

    if outside(_corners(box, 0)):
        # The corners of a turned box can stick out where the region does not.
        for number, plane in enumerate(numbers[box[0]], box[0].start):
            if outside(np.stack(np.broadcast_arrays(number, *np.nonzero(plane), 1))):
                raise ImageError("by their coordinates, the mask's region reaches outside the scan")
    reached = (to_here @ _corners(box, 0.5))[:3]
    start = np.floor(reached.min(axis=1)).clip(0).astype(int)
    stop = np.minimum(np.ceil(reached.max(axis=1)).astype(int) + 1, shape)
    back = np.linalg.inv(to_here)
    offset = back[:3, :3] @ start + back[:3, 3] - [part.start for part in box]
    aligned[tuple(map(slice, start, stop))] = ndimage.affine_transform(
        numbers[box], back[:3, :3], offset, tuple(stop - start), order=0, mode="grid-constant"
    )
    return aligned


def _corners(box: Slices, margin: float) -> Floats:
    """4 × 8: the box's outermost voxels, moved out by a margin, each with a final 1."""
    ends = [(part.start - margin, part.stop - 1 + margin) for part in box]
    return np.array(list(itertools.product(*ends, [1])), np.float64).T


def _region(given: Array, shape: tuple[int, ...]) -> Array:
    mask = np.ma.filled(np.asanyarray(given), 0)
    if mask.shape != shape or mask.dtype.kind not in "buif":
        raise ImageError(f"the mask should be numbers of shape {shape}, not of shape {mask.shape}")
    return np.where(np.isnan(mask), 0, mask) if mask.dtype.kind == "f" else mask


def _whole(numbers: Array) -> Array:
    """All that is not 0 is inside, which would make the whole of a probability map a region."""
    if numbers.dtype.kind != "f" or (box := bounding_box(numbers)) is None:
        return numbers
    planes = numbers[box]
    if all(np.array_equal(plane, np.rint(plane)) for plane in planes):
        return numbers
    if all(np.allclose(plane, np.rint(plane), rtol=0, atol=_NEARLY_WHOLE) for plane in planes):
        return np.asarray(np.rint(numbers))
    raise ImageError(
        "a mask or labels should be whole numbers; if these are probabilities, apply a threshold"
    )


def _are_axes(direction: Sequence[Sequence[float]]) -> bool:
    if np.shape(direction) != (3, 3) or not abs(np.linalg.det(direction)) > 1e-6:
        return False
    return bool(np.abs(np.linalg.norm(direction, axis=1) - 1).max() < 0.01)


def _triple(name: str, given: Sequence[float], above: float) -> tuple[float, ...]:
    numbers = np.asarray(given)
    is_three = numbers.shape == (3,) and numbers.dtype.kind in "uif"
    if not (is_three and np.isfinite(numbers).all() and (numbers > above).all()):
        kind = "positive" if above == 0 else "finite"
        raise ImageError(f"a volume's {name} should be three {kind} numbers, not {given}")
    return tuple(map(float, numbers))


def _size(volume: Volume) -> str:
    return " × ".join(map(str, volume.shape[::-1] if volume.shape[0] > 1 else volume.shape[:0:-1]))
