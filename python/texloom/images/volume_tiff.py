"""A TIFF whose pages are slices."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile

from texloom.errors import ImageError
from texloom.images.decoded import check_size
from texloom.images.volume import Volume

_MICRONS = {"nm": 1e-3, "µm": 1, "mm": 1e3, "cm": 1e4, "m": 1e6}


def declares_slices(path: Path) -> bool:
    """Whether ImageJ's or OME's metadata, or tifffile's, gives it a Z axis."""
    try:
        with tifffile.TiffFile(path) as tiff:
            return "Z" in tiff.series[0].axes
    # What is wrong with it has been said by the reader of images.
    except Exception:
        return False


def read_stack(path: Path) -> Volume:
    """Pages of unstated meaning are taken for slices. A stack has a spacing, and no origin."""
    with tifffile.TiffFile(path) as tiff:
        series = tiff.series[0]
        axes = (
            series.axes
            if "Z" in series.axes
            else series.axes.replace("I", "Z").replace("Q", "Z", 1)
        )
        others = [axis for axis in axes if axis not in "ZYX"]
        if len(tiff.series) > 1 or axes.count("Z") > 1 or others not in ([], ["C"], ["S"], ["Q"]):
            raise ImageError(
                f"it holds more than slices and channels ({series.axes} {series.shape}); "
                "save each volume as a file"
            )
        sizes = dict(zip(axes, series.shape, strict=True))
        check_size(sizes.get("Z", 1) * sizes["Y"], sizes["X"], sizes[others[0]] if others else 1)
        _require_whole(tiff, series)
        array = series.asarray() if "Z" in axes else series.asarray()[None]
        axes = axes if "Z" in axes else f"Z{axes}"
        array = np.transpose(array, [axes.index(axis) for axis in ["Z", "Y", "X", *others]])
        spacing, unit, names = _ome(tiff.ome_metadata) if tiff.is_ome else _imagej(tiff)
        if others == ["S"] and series.keyframe.photometric == tifffile.PHOTOMETRIC.RGB:
            array, names = array[..., :3], ["red", "green", "blue"]
        is_named = bool(others) and all(names) and len(set(names)) == len(names) == array.shape[3]
        return Volume(array, spacing, channels=names if is_named else None, unit=unit)


def _require_whole(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> None:
    """tifffile reads what there is of a file that is cut short, and fills the rest with 0."""
    promised = (tiff.imagej_metadata or {}).get("images", 1) * series.keyframe.size
    if series.dataoffset is not None:
        ends = [series.dataoffset + series.nbytes]
    else:
        pages = list(series)
        if None in pages:
            raise ImageError("some of the pages that it lists are missing")
        own = [page for page in pages if page is not None and page.parent is tiff]
        ends = [max(map(sum, zip(p.dataoffsets, p.databytecounts, strict=True))) for p in own]
    if series.size < promised or max(ends) > tiff.filehandle.size:
        raise ImageError("it is cut short")


def _imagej(tiff: tifffile.TiffFile) -> tuple[list[float] | None, str | None, list[str]]:
    metadata = tiff.imagej_metadata or {}
    names = list(metadata.get("Labels", ()))[: metadata.get("channels", 1)]
    if (unit := metadata.get("unit", "pixel")) == "pixel" and "spacing" not in metadata:
        return None, None, names
    across, down = tiff.pages.first.resolution
    unit = "µm" if unit in ("um", "micron", "\\u00B5m") else unit
    return [abs(metadata.get("spacing", 1)), 1 / down, 1 / across], unit, names


def _ome(xml: str | None) -> tuple[list[float] | None, str | None, list[str]]:
    pixels = next(ElementTree.fromstring(xml or "").iterfind(".//{*}Pixels"))
    names = [channel.get("Name", "") for channel in pixels.iterfind("{*}Channel")]
    sizes = [
        float(pixels.get(f"PhysicalSize{axis}", 0))
        * _MICRONS.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
        for axis in "ZYX"
    ]
    return (sizes, "µm", names) if all(sizes) else (None, None, names)
