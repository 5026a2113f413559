"""The number and colour that stand for each class."""

import re
from dataclasses import dataclass
from typing import Self
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import hsv_to_rgb

from texloom._utils.arrays import Array, Levels
from texloom.errors import TexloomError

_MOST_CLASSES = 65_535
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Legend:
    names: list[str]
    values: Array
    """What each class is in the raster: its own number if it is one, or else its place from 1."""
    nodata: int
    colors: Levels

    @classmethod
    def of(cls, classes: Array) -> Self:
        if len(classes) > _MOST_CLASSES:
            raise TexloomError(f"a raster holds up to {_MOST_CLASSES:,} classes")
        names = list(map(str, classes.tolist()))
        numbered = all(re.fullmatch(r"0|[1-9][0-9]{0,3}", name) for name in names)
        values = np.array(names, int) if numbered else np.arange(1, len(names) + 1)
        # Nodata is 0 or, if that is a class, the type's last value.
        values = values.astype(np.uint8 if values.max() + (0 in values) <= 255 else np.uint16)
        nodata = 0 if values.all() else 256**values.itemsize - 1
        return cls(names, values, nodata, _colors(names))

    def palette(self) -> Levels:
        palette = np.zeros((256**self.values.itemsize, 3), np.uint8)
        palette[self.values] = self.colors
        return palette

    def by_value(self) -> dict[int, str]:
        return dict(zip(self.values.tolist(), self.names, strict=True))

    def categories(self) -> bytes:
        """The sidecar file from which GDAL, and so QGIS, takes the classes' names."""
        root, names = Element("PAMDataset"), self.by_value()
        listed = SubElement(SubElement(root, "PAMRasterBand", band="1"), "CategoryNames")
        for value in range(max(names) + 1):
            SubElement(listed, "Category").text = names.get(value, "")
        return tostring(root, encoding="utf-8")


def _colors(names: list[str]) -> Levels:
    if all(re.fullmatch("#[0-9a-f]{6}", name) for name in names):
        return np.array([list(bytes.fromhex(name[1:])) for name in names], np.uint8)
    first = colormaps["tab20"](np.r_[0:20:2, 1:20:2])[:, :3]
    rest = np.arange(max(0, len(names) - len(first)))
    shades = np.column_stack([rest * _GOLDEN % 1, 0.9 - rest % 3 / 5, 0.95 - rest % 2 / 3])
    return np.rint(255 * np.vstack([first, hsv_to_rgb(shades)])[: len(names)]).astype(np.uint8)
