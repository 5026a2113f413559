"""Rasters on the ground, through rasterio. Only the geo extra has it."""

import functools
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import rasterio
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.env import set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.transform import Affine
from rasterio.windows import Window

from texloom._utils.arrays import Array
from texloom._utils.limits import MAX_BANDS
from texloom.errors import ImageError
from texloom.images.boxes import Box
from texloom.images.raster import Raster

MAX_SIDE = 1_000_000

_CACHE_BYTES = 200 << 20
"""Left to itself, GDAL's block cache takes a twentieth of the machine's memory."""


@dataclass(frozen=True)
class Georeference:
    """Where pixels lie: by a transform, by ground control points, or by a sensor's model."""

    crs: Any
    transform: Any = None
    points: tuple[Any, ...] = ()
    rpcs: Any = None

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
def stream(path: Path) -> Iterator[Raster]:
    with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES):
        try:
            dataset = _open(path)
        except RasterioError:
            raise ImageError(
                "not an image, or of a format that cannot be read", str(path)
            ) from None
        with dataset:
            yield _raster(dataset, str(path))


def _open(path: Path, mode: str = "r", **options: str) -> Any:
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return rasterio.open(path.absolute(), mode, **options)


def _georeference(dataset: Any) -> Georeference | None:
    if not dataset.transform.is_identity:
        return Georeference(dataset.crs, dataset.transform, rpcs=dataset.rpcs)
    points, crs = dataset.gcps
    crs = crs or dataset.crs
    return (
        Georeference(crs, None, tuple(points), dataset.rpcs)
        if crs or points or dataset.rpcs
        else None
    )


def _raster(dataset: Any, name: str) -> Raster:
    kinds = dict(zip(dataset.indexes, dataset.colorinterp, strict=True))
    alpha = [band for band, kind in kinds.items() if kind == ColorInterp.alpha]
    bands = [band for band in kinds if band not in alpha]
    if not 1 <= len(bands) <= MAX_BANDS:
        raise ImageError(f"it has {len(bands)} bands, and should have 1 to {MAX_BANDS}", name)
    if max(dataset.shape) > MAX_SIDE:
        raise ImageError(f"a side of it is longer than the limit, {MAX_SIDE:,} pixels", name)
    types = [dataset.dtypes[band - 1] for band in bands]
    if any("complex" in kind for kind in types):
        raise ImageError("its values are complex; map their amplitude", name)
    dtype = np.result_type(*types)
    masked = any(flags != [MaskFlags.all_valid] for flags in dataset.mask_flag_enums)
    # rasterio reads bands together only if they have one type.
    runs = [bands] if len(set(types)) == 1 else [[band] for band in bands]
    lock = threading.Lock()

    def read(tile: Box) -> Array:
        window = Window.from_slices(*tile.slices)
        try:
            with lock:
                pixels = np.concatenate([dataset.read(run, window=window) for run in runs])
                shown = [dataset.read(alpha, window=window)] if alpha else []
                shown += [dataset.read_masks(bands, window=window)] if masked else []
        except RasterioError as error:
            raise ImageError(f"it cannot be decoded ({error.__cause__ or error})", name) from error
        missing = np.zeros(pixels.shape, bool)
        for part in shown:
            missing |= part == 0
        return np.moveaxis(np.ma.MaskedArray(pixels, missing) if missing.any() else pixels, 0, 2)

    reopen = functools.partial(_reopen, Path(name), name)
    georeference, files = _georeference(dataset), tuple(dataset.files)
    return Raster(name, dataset.shape, len(bands), dtype, read, georeference, reopen, files)


def _reopen(path: Path, name: str) -> Raster:
    """For a worker, where no block outlives a task: the file closes when the raster is dropped."""
    set_gdal_config("GDAL_CACHEMAX", _CACHE_BYTES)
    return _raster(_open(path), name)
