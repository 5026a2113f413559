"""The size of a pixel in the world."""

from typing import NamedTuple, Self

_METRES = {
    "pm": 1e-12,
    "Å": 1e-10,
    "nm": 1e-9,
    "µm": 1e-6,
    "mm": 1e-3,
    "cm": 1e-2,
    "inch": 0.0254,
    "ft": 0.3048,
    "m": 1.0,
    "km": 1e3,
}
_SPELLINGS = {
    "µm": "um μm \\u00b5m micron microns micrometer micrometre",
    "Å": "å \\u00c5 angstrom",
    "nm": "nanometer nanometre",
    "mm": "millimeter millimetre",
    "inch": "in inches",
    "m": "meter metre meters metres",
}
_UNITS = {unit: unit for unit in _METRES} | {
    spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()
}


class PixelSize(NamedTuple):
    """A pixel's width and height, in a unit of length such as "µm" or "m".

    Examples
    --------
    >>> from texloom.images.pixel_size import PixelSize
    >>> PixelSize(0.5, 0.5, "mm").to("µm").area
    250000.0
    """

    x: float
    y: float
    unit: str

    @classmethod
    def of(cls, x: float, y: float, unit: str) -> Self | None:
        """`None` unless the sizes are positive, and the unit is a length."""
        known = _UNITS.get(unit) or _UNITS.get(unit.lower())
        return cls(float(x), float(y), known) if known and 0 < x < 1e30 and 0 < y < 1e30 else None

    @property
    def area(self) -> float:
        return self.x * self.y

    def times(self, factor: float) -> Self:
        """Of a cell that is this many pixels a side."""
        return self._replace(x=self.x * factor, y=self.y * factor)

    def to(self, unit: str) -> Self:
        # Rounded, since the ratio of two powers of ten is seldom exact.
        factor = float(f"{_METRES[self.unit] / _METRES[unit]:.12g}")
        return self.times(factor)._replace(unit=unit)
