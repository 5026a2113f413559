"""Writing a tiled, compressed GeoTIFF. tifffile writes it, so that a plain image needs no GDAL."""

import html
import math
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import Element, SubElement, tostring

import imagecodecs
import numpy as np
import tifffile

from texloom._utils.arrays import Array
from texloom._utils.files import PathLike, atomic, together
from texloom._utils.kinds import Kind
from texloom.errors import TexloomError
from texloom.images.pixel_size import PixelSize

if TYPE_CHECKING:
    from texloom.images.gdal import Georeference

SIDE_MULTIPLE = 16
"""TIFF requires it of a tile's side."""

MAX_BANDS_WRITTEN = 10_000

_GDAL_METADATA, _GDAL_NODATA = 42112, 42113


@dataclass(frozen=True)
class Layout:
    shape: tuple[int, int]
    names: Sequence[str]
    """Of the bands."""
    dtype: np.dtype[Any]
    nodata: float
    side: int
    """Of a tile."""
    georeference: "Georeference | None"
    metadata: Mapping[str, str] = field(default_factory=dict)
    palette: Array | None = None
    """An 8-bit colour for every value of the type."""
    kind: Kind | None = None
    """A `marked` one, whose mark the file carries."""
    pixel_size: PixelSize | None = None
    """Of its own cells. It is written as TIFF's resolution, unless a georeference gives it."""
    has_repeats: bool = False
    """Whether its floats come from counts, as most features of windows do. They then compress
    better, and twice as fast, as they are than as differences from their neighbours."""

    @property
    def size(self) -> int:
        """In bytes, before compression."""
        return math.prod(self.shape) * len(self.names) * self.dtype.itemsize

    def encode(self, values: Array) -> bytes:
        """Compress a tile's rows × columns × bands. Threads can do this side by side."""
        tile = np.atleast_3d(values).astype(self.dtype, order="C", copy=False)
        if tile.shape[:2] != (self.side, self.side):
            tile = np.pad(tile, [(0, self.side - length) for length in tile.shape[:2]] + [(0, 0)])
        if self._has_predictor:
            tile = imagecodecs.floatpred_encode(tile, axis=-2)
        return bytes(imagecodecs.deflate_encode(tile.tobytes(), level=1))

    def save(self, output: PathLike, tiles: Iterable[bytes]) -> None:
        """Write it atomically. `tiles` come from `encode`, a row at a time."""
        with together(), atomic(output) as draft:
            self.write(draft, tiles)
            replace_sidecars(draft, output)

    def write(self, path: Path, tiles: Iterable[bytes]) -> None:
        """Into a draft, which `replace_sidecars` must then be given."""
        bands = (len(self.names),) * (len(self.names) > 1)
        tifffile.imwrite(
            path,
            iter(tiles),
            shape=(*self.shape, *bands),
            dtype=self.dtype,
            bigtiff=self.size > 3 << 30,
            photometric="minisblack" if self.palette is None else "palette",
            colormap=None if self.palette is None else self.palette.T.astype(np.uint16) * 257,
            planarconfig="contig" if bands else None,
            extrasamples=[0] * (len(self.names) - 1) or None,
            tile=(self.side, self.side),
            compression="adobe_deflate",
            predictor=self._has_predictor,
            metadata=None,
            **self._resolution(),
            software=self.kind.mark if self.kind else "texloom",
            extratags=[
                (_GDAL_METADATA, "s", 0, self._metadata(), True),
                (_GDAL_NODATA, "s", 0, str(self.nodata), True),
            ],
        )
        if self.georeference is not None:
            self.georeference.stamp(path)

    @property
    def _has_predictor(self) -> bool:
        return self.dtype.kind == "f" and not self.has_repeats

    def _resolution(self) -> dict[str, Any]:
        if self.pixel_size is None or (self.georeference and self.georeference.pixel_size):
            return {}
        across, down, _ = self.pixel_size.to("cm")
        if not all(1e-9 < side < 1e9 for side in (across, down)):
            return {}
        return {"resolution": (1 / across, 1 / down), "resolutionunit": "centimeter"}

    def _metadata(self) -> bytes:
        # GDAL unescapes these texts twice.
        root = Element("GDALMetadata")
        for name, text in self.metadata.items():
            SubElement(root, "Item", name=name).text = html.escape(text, quote=False)
        for band, name in enumerate(self.names):
            item = SubElement(
                root, "Item", name="DESCRIPTION", sample=str(band), role="description"
            )
            item.text = html.escape(name, quote=False)
        return tostring(root, encoding="utf-8")


def replace_sidecars(draft: Path, output: PathLike) -> None:
    """Inside `together`. GDAL puts a coordinate system that TIFF cannot hold beside the draft."""
    drop_sidecars(output)
    if (written := Path(f"{draft}.aux.xml")).exists():
        with atomic(f"{output}.aux.xml") as sidecar:
            written.replace(sidecar)


def drop_sidecars(*paths: PathLike) -> None:
    """Before rasters are replaced: a GIS's statistics, overviews and masks would outlive them."""
    with together() as outputs:
        for path in paths:
            for suffix in (".aux.xml", ".ovr", ".msk"):
                outputs.remove(f"{path}{suffix}")


def check_output(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".tif", ".tiff"):
        raise TexloomError(f"{path}: the output is a GeoTIFF, so its name should end in .tif")


def require_room(path: PathLike, size: int, advice: str) -> None:
    folder = next(folder for folder in Path(path).resolve().parents if folder.exists())
    if size > (free := shutil.disk_usage(folder).free):
        raise TexloomError(
            f"{path} may take {in_units(size)}, and its disk has {in_units(free)} free: {advice}"
        )


def in_units(size: float) -> str:
    power = min(4, max(1, int(math.log10(max(size, 1)) // 3)))
    return f"{size / 1000**power:,.1f} {' kMGT'[power]}B"
