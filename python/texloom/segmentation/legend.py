"""The name, number and colour that stand for each class."""

import colorsys
import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import numpy as np

from texloom._utils.arrays import Array, Levels
from texloom._utils.files import as_text
from texloom.errors import TexloomError

CLASS_TABLE = "classes.csv"
"""In a folder of strokes, it gives each `value` a `name` and perhaps a `color`."""

_MOST_CLASSES = 65_535
_GOLDEN = (5**0.5 - 1) / 2
_COLOR = re.compile("#[0-9a-fA-F]{6}")
_TABLEAU = bytes.fromhex(
    "1f77b4 ff7f0e 2ca02c d62728 9467bd 8c564b e377c2 7f7f7f bcbd22 17becf"
    "aec7e8 ffbb78 98df8a ff9896 c5b0d5 c49c94 f7b6d2 c7c7c7 dbdb8d 9edae5"
)


@dataclass(frozen=True, eq=False)
class Legend:
    names: list[str]
    values: Array
    """What each class is in the raster: its own number if it has one, or else its place from 1."""
    colors: Levels

    @classmethod
    def of(
        cls,
        classes: Array,
        numbers: Mapping[Any, int] | None = None,
        names: Mapping[Any, str] | None = None,
        colors: Mapping[Any, str] | None = None,
    ) -> Self:
        """The mappings are by class. `numbers` counts only if it gives each one its own."""
        if len(classes) > _MOST_CLASSES:
            raise TexloomError(f"a raster holds up to {_MOST_CLASSES:,} classes")
        listed = classes.tolist()
        texts, given = list(map(str, listed)), [(numbers or {}).get(own, -1) for own in listed]
        if len(set(given)) == len(given) and 0 <= min(given) <= max(given) < _MOST_CLASSES:
            values = np.array(given)
        elif all(re.fullmatch(r"0|[1-9][0-9]{0,3}", text) for text in texts):
            values = np.array(texts, int)
        else:
            values = np.arange(1, len(texts) + 1)
        values = values.astype(np.uint8 if values.max() + (0 in values) <= 255 else np.uint16)
        shown = _colors(texts)
        for code, own in enumerate(listed):
            if color := (colors or {}).get(own):
                if not _COLOR.fullmatch(color):
                    raise TexloomError(
                        f"the colour of class {own} should be #rrggbb, not {color!r}"
                    )
                shown[code] = list(bytes.fromhex(color[1:]))
        return cls([str((names or {}).get(own) or own) for own in listed], values, shown)

    @property
    def nodata(self) -> int:
        """0 or, if that is a class, the type's last value."""
        return 0 if self.values.all() else int(256**self.values.itemsize - 1)

    def palette(self) -> Levels:
        palette = np.zeros((256**self.values.itemsize, 3), np.uint8)
        palette[self.values] = self.colors
        return palette

    def by_value(self) -> dict[int, str]:
        return dict(zip(self.values.tolist(), self.names, strict=True))

    def categories(self, earlier: bytes | None = None) -> bytes:
        """The sidecar file from which GDAL, and so QGIS, takes the classes' names.

        They are added to what GDAL has written there, if anything.
        """
        root, names = fromstring(earlier) if earlier else Element("PAMDataset"), self.by_value()
        listed = SubElement(SubElement(root, "PAMRasterBand", band="1"), "CategoryNames")
        for value in range(max(names) + 1):
            SubElement(listed, "Category").text = names.get(value, "")
        return tostring(root, encoding="utf-8")


def read_class_table(folder: Path) -> tuple[dict[int, str], dict[int, str]]:
    """The names and the colours in a folder's `CLASS_TABLE`, if it has one."""
    if not (path := folder / CLASS_TABLE).is_file():
        return {}, {}
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = {int(row["value"]): row for row in csv.DictReader(file)}
        names = {value: row["name"] or "" for value, row in rows.items()}
    except (KeyError, TypeError, ValueError, csv.Error):
        raise TexloomError(
            f"{path} should be a UTF-8 table with the columns value (whole numbers) and name"
        ) from None
    # Writing the table put an apostrophe before a name that looks like a formula.
    names = {
        value: name[1:] if name and as_text(name[1:]) == name else name
        for value, name in names.items()
    }
    return names, {value: row.get("color") or "" for value, row in rows.items()}


def _colors(names: list[str]) -> Levels:
    if all(_COLOR.fullmatch(name) for name in names):
        return np.array([list(bytes.fromhex(name[1:])) for name in names], np.uint8)
    first = np.frombuffer(_TABLEAU, np.uint8).reshape(-1, 3)[: len(names)]
    shades = [
        colorsys.hsv_to_rgb(k * _GOLDEN % 1, 0.9 - k % 3 / 5, 0.95 - k % 2 / 3)
        for k in range(len(names) - len(first))
    ]
    return np.vstack([first, np.rint(255 * np.reshape(shades, (-1, 3)))]).astype(np.uint8)
