"""Rasters that only point to others, and which GDAL would follow onto the network."""

import re
from pathlib import Path
from xml.etree import ElementTree

from texloom.errors import ImageError

_ROOTS = re.compile(rb"<(VRTDataset|GDAL_WMS|GDAL_WMTS|WCS_GDAL)", re.I)
_POINTERS = ("sourcefilename", "sourcedataset", "serverurl", "getcapabilitiesurl", "serviceurl")
_REMOTE = re.compile(
    r"\b(https?|ftps?)://|/vsi(curl|s3|gs|az|adls|oss|swift|hdfs|webhdfs)[/_?]", re.I
)


def require_local(path: Path) -> None:
    """Refuse a VRT with a piece on the network, even by way of other VRTs."""
    waiting, seen = [path], set[Path]()
    while waiting:
        if (file := waiting.pop().resolve()) in seen:
            continue
        seen.add(file)
        for piece in _pieces(file):
            if _REMOTE.search(piece):
                raise ImageError(
                    f"it points to {piece}, and nothing is fetched from the network; make a local "
                    f"copy: gdal_translate {path.name} local.tif",
                    str(path),
                )
            # A relative name may start from the VRT's folder or from the current one.
            waiting += [file.parent / piece, Path(piece)]


def _pieces(file: Path) -> list[str]:
    if not file.is_file():
        return []
    with file.open("rb") as handle:
        # GDAL goes by the first kilobyte, as text.
        if not _ROOTS.search(handle.read(1024).partition(b"\0")[0]):
            return []
    try:
        root = ElementTree.fromstring(file.read_text("utf-8-sig", "replace").lstrip())
    except ElementTree.ParseError as error:
        raise ImageError(f"it cannot be decoded ({error})", str(file)) from None
    return [(one.text or "").strip() for one in root.iter() if one.tag.lower() in _POINTERS]
