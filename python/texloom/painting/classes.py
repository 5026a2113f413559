"""The classes' names and colours, and the table that holds them."""

import colorsys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from texloom._utils import kinds
from texloom._utils.files import write_csv
from texloom.errors import TexloomError
from texloom.segmentation.legend import CLASS_TABLE, read_class_table

MAX_VALUE = 254
"""Of a class. Other programs often take 255 for no label."""

_COLUMNS = ("value", "name", "color")
TABLE = kinds.table("table of classes", _COLUMNS)

# Bright on a grey micrograph, and the first few apart for most colour-blind eyes.
_COLORS = (
    *("#ffb000", "#2f9bff", "#ff4f9a", "#2fd6a0", "#a879ff"),
    *("#ff6b35", "#d6ec4a", "#5fe3ff", "#b5764a", "#ffffff"),
)


@dataclass(frozen=True)
class PaintClass:
    value: int
    name: str
    color: str


class ClassTable:
    """Each change starts from the file, so that it keeps what another program wrote there."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / CLASS_TABLE
        self._removed: dict[int, PaintClass] = {}

    def listed(self, painted: Iterable[int] = ()) -> list[PaintClass]:
        """Those of the table, and any other that is `painted`. With neither, two to start with."""
        names, colors = read_class_table(self.path.parent)
        values = {*painted, *(value for value in names if 0 < value <= MAX_VALUE)}
        found = []
        for value in sorted(values if self.path.exists() else values | {1, 2}):
            usual = self._removed.get(value) or _usual(value)
            name, color = names.get(value) or usual.name, colors.get(value) or usual.color
            found.append(PaintClass(value, name, color))
        return found

    def write(self, classes: Iterable[PaintClass]) -> None:
        rows = sorted((own.value, own.name, own.color) for own in classes)
        write_csv(self.path, _COLUMNS, rows)

    def add(self, classes: list[PaintClass]) -> PaintClass:
        """A removed class's number is not given again, since undoing may bring its strokes back."""
        taken = {own.value for own in classes} | self._removed.keys()
        if not (free := set(range(1, MAX_VALUE + 1)) - taken):
            raise TexloomError(f"there may be up to {MAX_VALUE} classes")
        self.write([*classes, new := _usual(min(free))])
        return new

    def change(self, classes: list[PaintClass], new: PaintClass) -> None:
        others = [own for own in classes if own.value != new.value]
        if any(own.name.casefold() == new.name.casefold() for own in others):
            raise TexloomError(f"there is a class called {new.name} already")
        self.write([*others, new])

    def remove(self, classes: list[PaintClass], value: int) -> None:
        self._removed |= {own.value: own for own in classes if own.value == value}
        self.write(own for own in classes if own.value != value)


def _usual(value: int) -> PaintClass:
    hue = colorsys.hsv_to_rgb(value * 0.618 % 1, 0.75, 1)
    spare = "#" + bytes(round(255 * part) for part in hue).hex()
    return PaintClass(
        value, f"Class {value}", _COLORS[value - 1] if value <= len(_COLORS) else spare
    )
