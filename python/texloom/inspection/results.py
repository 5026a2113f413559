"""What is kept of an inspected file: a row of the table of results, and its regions' rows."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from texloom.images.raster import Raster
from texloom.inspection.defects import Defect, DefectFinder
from texloom.inspection.detector import Conditions, Detector, Piece

IMAGE_COLUMNS = ("path", "score", "defective", "threshold", "regions")
REGION_COLUMNS = (
    *("path", "region", "x", "y", "width", "height", "pixels", "area", "unit"),
    *("peak", "peak_x", "peak_y", "map_x", "map_y"),
)
_DIGITS = 6


class ImageResult(NamedTuple):
    """An `Inspection` of a file, without its heat."""

    path: str
    score: float
    threshold: float
    regions: list[Defect]
    conditions: Conditions
    transform: tuple[float, ...] | None
    """From pixels to a map's coordinates: the six numbers of an affine matrix."""

    @classmethod
    def of(cls, path: str, detector: Detector, raster: Raster, pieces: Iterable[Piece]) -> Self:
        """From the raster's tiles, none of which is kept."""
        threshold, score, seen = detector.threshold_for(raster.shape), 0.0, []
        finder = DefectFinder(raster.shape[1], threshold, detector.core)
        for piece in pieces:
            finder.add(piece.tile, piece.heat)
            score = max(score, float(piece.heat.max()))
            seen += [piece.conditions] if piece.conditions else []
        regions = finder.defects(detector.min_area, raster.pixel_size) if score > threshold else []
        affine = raster.georeference.transform if raster.georeference else None
        transform = None if affine is None else tuple(affine[:6])
        return cls(path, score, threshold, regions, Conditions.median(seen), transform)

    @property
    def defective(self) -> bool:
        return bool(self.regions)

    def to_dict(self) -> dict[str, Any]:
        """`IMAGE_COLUMNS`, with the other `REGION_COLUMNS` of each region."""
        regions = [
            dict(zip(REGION_COLUMNS[1:], (number, *self._measures(defect)), strict=True))
            for number, defect in enumerate(self.regions, start=1)
        ]
        score, threshold = round(self.score, _DIGITS), round(self.threshold, _DIGITS)
        values = self.path, score, self.defective, threshold, regions
        return dict(zip(IMAGE_COLUMNS, values, strict=True))

    def _measures(self, defect: Defect) -> tuple[object, ...]:
        box, pixels, peak, x, y, area, unit = defect
        on_map = [None, None]
        if self.transform:
            on_map = (np.reshape(self.transform, (2, 3)) @ [x + 0.5, y + 0.5, 1]).tolist()
        return *box, pixels, float(f"{area:.9g}"), unit, round(peak, _DIGITS), x, y, *on_map
