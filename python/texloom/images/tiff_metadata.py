"""What instruments write into a TIFF: channel names, pixel size, an information bar."""

import re
from xml.etree import ElementTree

import tifffile

from texloom.images.file_info import usable_names
from texloom.images.pixel_size import PixelSize

_SCREEN_RESOLUTIONS = (1, 72, 96)
"""In dots an inch. Programs write these when they know of none."""

VENDOR_TAGS = (34682, 34680, 34683, 50431)
"""FEI's two, Phenom's and Tescan's."""

_ZEISS_TAG = 34118
"""It gives the pixel size, but not where the information bar is drawn."""


def channel_names(tiff: tifffile.TiffFile, count: int) -> tuple[str, ...] | None:
    if (pixels := _ome_pixels(tiff)) is not None:
        return usable_names([one.get("Name") for one in pixels.findall("{*}Channel")], count)
    labels = (tiff.imagej_metadata or {}).get("Labels")
    if not isinstance(labels, list):
        return None
    # Bio-Formats labels a channel by its number and its file: "c:1/3 - sample.czi".
    names = [
        f"channel{band}" if re.match(r"c:\d+/", label) else label.partition("\n")[0]
        for band, label in enumerate(labels[:count] if "Z" in tiff.series[0].axes else labels)
    ]
    return usable_names(names, count)


def spans_files(tiff: tifffile.TiffFile) -> bool:
    """Whether its OME metadata describes planes that other files hold."""
    if not tiff.is_ome:
        return False
    root = _ome(tiff)
    return len({root.get("UUID"), *(one.text for one in root.findall(".//{*}UUID"))} - {None}) > 1


def pixel_size(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> PixelSize | None:
    if (pixels := _ome_pixels(tiff)) is not None and (x := pixels.get("PhysicalSizeX")):
        y = pixels.get("PhysicalSizeY", x)
        return PixelSize.of(float(x), float(y), pixels.get("PhysicalSizeXUnit", "µm"))
    if metres := _vendor_number(page, "PixelWidth|PixelSizeX"):
        size = PixelSize.of(metres, _vendor_number(page, "PixelHeight|PixelSizeY") or metres, "m")
        return size and size.to("nm")
    if _ZEISS_TAG in page.tags:
        match page.tags.valueof(_ZEISS_TAG):
            case {"ap_image_pixel_size": (_, float() | int() as side, str() as length)}:
                return PixelSize.of(side, side, length)
    if found := re.search(r"\|MPP = ([\d.]+)", page.description):
        return PixelSize.of(float(found[1]), float(found[1]), "µm")
    if "XResolution" not in page.tags or not all(resolution := page.resolution):
        return None
    across, down = (1 / dots for dots in resolution)
    if unit := (tiff.imagej_metadata or {}).get("unit"):
        return PixelSize.of(across, down, str(unit))
    unit = {2: "inch", 3: "cm", 4: "mm", 5: "µm"}.get(page.resolutionunit, "")
    size = PixelSize.of(across, down, unit)
    if size is None or round(1 / size.to("inch").x, 1) in _SCREEN_RESOLUTIONS:
        return None
    return size.to("µm" if size.to("mm").x < 0.01 else "mm")


def slice_spacing(tiff: tifffile.TiffFile, unit: str) -> float | None:
    """The distance between a stack's slices, in the unit of its pixels. ImageJ leaves out a 1."""
    if (pixels := _ome_pixels(tiff)) is not None:
        gap, own = float(pixels.get("PhysicalSizeZ", 0)), pixels.get("PhysicalSizeZUnit", "µm")
    elif metadata := tiff.imagej_metadata:
        gap, own = abs(metadata.get("spacing", 1)), metadata.get("zunit", unit)
    else:
        return None
    size = PixelSize.of(gap, gap, str(own))
    return None if size is None else size.to(unit).x


def scanned_rows(page: tifffile.TiffPage) -> int:
    """The height less the information bar, where an electron microscope's tags declare one."""
    height = page.imagelength
    bar = _vendor_number(page, "DatabarHeight|ImageStripSize") or 0
    rows = _vendor_number(page, "ResolutionY") or height - bar
    # The tags outlive cropping and resizing, after which they describe another picture.
    fits = _vendor_number(page, "ResolutionX") in (None, page.imagewidth)
    return int(rows) if fits and height / 2 <= rows < height else height


def _vendor_number(page: tifffile.TiffPage, keys: str) -> float | None:
    for code in VENDOR_TAGS:
        if (tag := page.tags.get(code)) is not None:
            page.parent.filehandle.seek(tag.valueoffset)
            text = page.parent.filehandle.read(tag.valuebytecount).decode("latin-1")
            if found := re.search(rf"\b(?:{keys})[=>](\d+\.?\d*(?:e[-+]?\d+)?)", text, re.I):
                return float(found[1])
    return None


def _ome(tiff: tifffile.TiffFile) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(tiff.pages.first.description)
    except ElementTree.ParseError:
        return ElementTree.Element("OME")


def _ome_pixels(tiff: tifffile.TiffFile) -> ElementTree.Element | None:
    return _ome(tiff).find(".//{*}Pixels") if tiff.pages.first.is_ome else None
