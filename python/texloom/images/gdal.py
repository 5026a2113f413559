"""Rasters on the ground, through rasterio, which is imported only for them."""

import functools
import math
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import rasterio
import rasterio.warp
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.env import set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.transform import Affine
from rasterio.windows import Window

from texloom._utils.arrays import Array
from texloom._utils.limits import MAX_BANDS_READ
from texloom.errors import ImageError
from texloom.images.boxes import Box, tiles_of
from texloom.images.decoded import check_size, inverted, leave_out
from texloom.images.file_info import (
    Alpha,
    FileInfo,
    judge_alpha,
    tagged,
    tagged_type,
    usable_names,
    with_alpha,
)
from texloom.images.names import listing
from texloom.images.pixel_size import PixelSize
from texloom.images.raster import Raster
from texloom.images.virtual import require_local

MAX_SIDE = 1_000_000

_CACHE_BYTES = 200 << 20
"""Left to itself, GDAL's block cache takes a twentieth of the machine's memory."""

_MOST_NAMED_BANDS = 16
"""More are a spectrum or a time series, whose descriptions are not channels' names."""

_NUMBERED = re.compile(r"Band \d+|Layer_\d+")
"""What ENVI and Erdas files call a band that has no name."""

_MERCATOR = re.compile(r'(PROJECTION|METHOD)\["(Mercator|Popular)')
_GEOCENTRIC = "EPSG:4978"

_OPENING = threading.Lock()


@dataclass(frozen=True)
class Georeference:
    """Where pixels lie: by a transform, by ground control points, or by a sensor's model."""

    crs: Any
    transform: Any = None
    points: tuple[Any, ...] = ()
    rpcs: Any = None
    middle: tuple[float, float] = (0, 0)
    """The raster's centre, in the map's coordinates."""

    @property
    def pixel_size(self) -> PixelSize | None:
        """In metres; `None` unless the coordinates are lengths on a grid."""
        if self.transform is None or not (self.crs and self.crs.is_projected):
            return None
        a, b, _, d, e, _ = self.transform[:6]
        if _MERCATOR.search(self.crs.to_wkt()):
            return self._on_the_ground([(0, 0), (a, d), (b, e)])
        metres = self.crs.linear_units_factor[1]
        return PixelSize.of(math.hypot(a, d) * metres, math.hypot(b, e) * metres, "m")

    def _on_the_ground(self, corners: list[tuple[float, float]]) -> PixelSize | None:
        """Of the central pixel. Mercator's metres are stretched, twofold at a latitude of 60°."""
        x, y = np.transpose(np.add(self.middle, corners))
        try:
            points = np.transpose(rasterio.warp.transform(self.crs, _GEOCENTRIC, x, y, 0 * x))
        # Such as on another planet. rasterio does not export the classes of GDAL's errors.
        except Exception:
            return None
        across, down = np.linalg.norm(points[1:] - points[0], axis=1)
        return PixelSize.of(across, down, "m")

    def has_same_grid(self, other: "Georeference", shape: tuple[int, ...]) -> bool:
        """Whether an image of this shape lies in one place under both, to within a pixel."""
        corners = np.array([[0, shape[1], 0], [0, 0, shape[0]], [1, 1, 1]], float)
        ground = np.reshape(self.transform, (3, 3)) @ corners
        if self.crs and other.crs and self.crs != other.crs:
            try:
                ground[:2] = rasterio.warp.transform(self.crs, other.crs, *ground[:2])
            # rasterio does not export the classes of GDAL's errors.
            except Exception:
                return False
        moved = np.linalg.solve(np.reshape(other.transform, (3, 3)), ground)
        return bool(np.abs(moved - corners).max() < 1)

    def of_cells(self, top: float, left: float, step: int) -> Self:
        """For cells of `step` pixels, the first of which has its corner at (`top`, `left`)."""
        points = [
            GroundControlPoint((p.row - top) / step, (p.col - left) / step, p.x, p.y, p.z, p.id)
            for p in self.points
        ]
        moved = replace(self, points=tuple(points))
        if self.transform is not None:
            cells = np.reshape(self.transform, (3, 3)) @ [
                [step, 0, left],
                [0, step, top],
                [0, 0, 1],
            ]
            moved = replace(moved, transform=Affine(*cells[:2].ravel()))
        if self.rpcs is not None:
            # These count from the first pixel's centre, not its corner.
            terms = self.rpcs.to_dict()
            for axis, corner in (("line", top), ("samp", left)):
                terms[f"{axis}_off"] = (terms[f"{axis}_off"] + 0.5 - corner) / step - 0.5
                terms[f"{axis}_scale"] /= step
            moved = replace(moved, rpcs=type(self.rpcs)(**terms))
        return moved

    def stamp(self, path: Path) -> None:
        """Write this place into a TIFF."""
        with _open(path, "r+", driver="GTiff") as dataset:
            if self.rpcs is not None:
                dataset.rpcs = self.rpcs
            if self.points:
                dataset.gcps = list(self.points), self.crs or rasterio.CRS()
            elif self.crs:
                dataset.crs = self.crs
            if self.transform is not None:
                dataset.transform = self.transform


def georeference_of(path: Path) -> Georeference | None:
    """Of a picture that is read whole, from its own tags or a world file."""
    try:
        with _open(path) as dataset:
            return _georeference(dataset)
    except RasterioError:
        return None


@contextmanager
def stream(path: Path, stored: bool = False, driver: str | None = None) -> Iterator[Raster]:
    """`stored` asks for a label image's numbers."""
    with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES):
        try:
            dataset = _open(path, driver=driver)
        except RasterioError:
            raise ImageError(
                "not an image, or of a format that cannot be read", str(path)
            ) from None
        with dataset:
            yield _raster(dataset, str(path), stored)


def read_whole(path: Path, stored: bool, driver: str | None = None) -> Array:
    with stream(path, stored, driver) as raster:
        check_size(*raster.shape, raster.bands)
        return leave_out(raster.read(raster.whole))


def _open(path: Path, mode: str = "r", **options: str | None) -> Any:
    require_local(path)
    # The filters are the process's, so two threads must not swap them at once.
    with _OPENING, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return rasterio.open(path.absolute(), mode, **options)


def _georeference(dataset: Any) -> Georeference | None:
    if not dataset.transform.is_identity:
        left, bottom, right, top = dataset.bounds
        middle = (left + right) / 2, (bottom + top) / 2
        return Georeference(dataset.crs, dataset.transform, rpcs=dataset.rpcs, middle=middle)
    points, crs = dataset.gcps
    crs = crs or dataset.crs
    return (
        Georeference(crs, None, tuple(points), dataset.rpcs)
        if crs or points or dataset.rpcs
        else None
    )


def _raster(dataset: Any, name: str, stored: bool) -> Raster:
    _check(dataset, name)
    bands, info = _bands(dataset, stored)
    types = [dataset.dtypes[band - 1] for band in bands]
    bits = _bits(dataset, types[0])
    # A few bits are numbers to find a range for, where 8 would be taken for a dark picture.
    dtype = np.result_type(*types, *["u2"] * (bits < 8 and not stored and not _palette(dataset)))
    is_inverted = _structure(dataset).get("MINISWHITE") == "YES" and not stored
    flags = [set(dataset.mask_flag_enums[band - 1]) for band in bands]
    has_mask = any(own.isdisjoint({MaskFlags.all_valid, MaskFlags.alpha}) for own in flags)
    # Where nodata is 0 or 255, a colour may well have it in one band.
    is_joint = info.color and dtype.kind == "u" and flags[0] == {MaskFlags.nodata}
    # rasterio reads bands together only if they have one type.
    runs = [bands] if len(set(types)) == 1 else [[band] for band in bands]
    lock = threading.Lock()

    def read(tile: Box) -> Array:
        window = Window.from_slices(*tile.slices)
        with lock, _decoding(name):
            parts = [dataset.read(run, window=window) for run in runs]
            missing = dataset.read_masks(bands, window=window) == 0 if has_mask else None
        pixels = np.moveaxis(np.concatenate(parts, dtype=dtype), 0, 2)
        if is_inverted:
            pixels = inverted(pixels, 2**bits - 1, -1 if info.alpha else None)
        if missing is not None and missing.any():
            if is_joint:
                missing[:] = missing[: len(bands) - (info.alpha == "mask")].all(axis=0)
            elif info.alpha == "mask":
                missing[-1] = False
            pixels = np.ma.MaskedArray(pixels, np.moveaxis(missing, 0, 2))
        return tagged(with_alpha(pixels, info.alpha) if info.alpha else pixels, info)

    return Raster(
        name,
        dataset.shape,
        len(bands),
        tagged_type(dtype, info),
        read,
        georeference := _georeference(dataset),
        functools.partial(_reopen, Path(name), name, stored),
        tuple(dataset.files),
        georeference.pixel_size if georeference else None,
    )


def _check(dataset: Any, name: str) -> None:
    if not dataset.count and dataset.subdatasets:
        variables = [text.rpartition(":")[2] for text in dataset.subdatasets]
        raise ImageError(
            f"it holds several variables ({listing(variables)}); save one as a GeoTIFF: "
            f"gdal_translate {dataset.subdatasets[0]} one.tif",
            name,
        )
    if not 1 <= dataset.count <= MAX_BANDS_READ:
        raise ImageError(f"it has {dataset.count} bands, and may have 1 to {MAX_BANDS_READ}", name)
    if max(dataset.shape) > MAX_SIDE:
        raise ImageError(f"a side of it is longer than the limit, {MAX_SIDE:,} pixels", name)
    if any("complex" in kind for kind in dataset.dtypes):
        raise ImageError("its values are complex; map their amplitude", name)
    if dataset.driver in ("ENVI", "EHdr") and _is_cut_short(dataset):
        raise ImageError("it is cut short, and lacks pixels that its header lists", name)


def _is_cut_short(dataset: Any) -> bool:
    """Of bare samples beside a header. GDAL would read the missing ones as 0."""
    header = dataset.tags(ns="ENVI")
    if header.get("file_compression", "0") != "0":
        return False
    bits = math.prod(dataset.shape) * dataset.count * _bits(dataset, dataset.dtypes[0])
    return Path(dataset.name).stat().st_size < int(header.get("header_offset", 0)) + bits // 8


def _structure(dataset: Any) -> dict[str, str]:
    return dict(dataset.tags(ns="IMAGE_STRUCTURE") | dataset.tags(1, ns="IMAGE_STRUCTURE"))


def _bits(dataset: Any, dtype: str) -> int:
    return int(_structure(dataset).get("NBITS", 8 * np.dtype(dtype).itemsize))


def _bands(dataset: Any, stored: bool) -> tuple[list[int], FileInfo]:
    """Their numbers, with any alpha last, and what the file says of them."""
    bands, kinds = list(dataset.indexes), dataset.colorinterp
    alpha: Alpha | None = None
    if ColorInterp.alpha in kinds[1:]:
        band = kinds.index(ColorInterp.alpha, 1) + 1
        if stored or judge_alpha(_sample(dataset, band)) != "data":
            alpha, bands = "mask", [*(other for other in bands if other != band), band]
        elif band == dataset.count:
            alpha = "data"
    if stored:
        return bands, FileInfo(alpha=alpha, palette=_palette(dataset))
    color = tuple(kinds[:3]) == (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
    has_names = not color and alpha != "mask" and len(bands) <= _MOST_NAMED_BANDS
    given = [None if _NUMBERED.fullmatch(text or "") else text for text in dataset.descriptions]
    names = usable_names(given, len(bands)) if has_names else None
    scaling = tuple((dataset.scales[band - 1], dataset.offsets[band - 1]) for band in bands)
    is_scaled = set(scaling) != {(1, 0)}
    return bands, FileInfo(
        names, color if len(bands) > 1 else None, alpha, scaling if is_scaled else None
    )


def _palette(dataset: Any) -> bytes | None:
    is_made_up = _structure(dataset).get("MINISWHITE") == "YES"
    if dataset.colorinterp[0] != ColorInterp.palette or is_made_up:
        return None
    return bytes(part for color in dataset.colormap(1).values() for part in color[:3])


def _sample(dataset: Any, band: int) -> Array:
    """A band's values in up to 64 tiles, spread over the raster."""
    tiles = tiles_of(dataset.shape, max(256, max(dataset.shape) // 256))
    chosen = np.random.default_rng(0).permutation(len(tiles))[:64]
    windows = (Window(*tiles[k][:2], *np.minimum(tiles[k][2:], 256)) for k in chosen)
    with _decoding(dataset.name):
        return np.concatenate([dataset.read(band, window=window).ravel() for window in windows])


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        yield
    except RasterioError as error:
        raise ImageError(f"it cannot be decoded ({error.__cause__ or error})", name) from error


def _reopen(path: Path, name: str, stored: bool) -> Raster:
    """For a worker, where no block outlives a task: the file closes when the raster is dropped."""
    set_gdal_config("GDAL_CACHEMAX", _CACHE_BYTES)
    return _raster(_open(path), name, stored)
