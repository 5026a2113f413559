"""A filter bank's features over a raster, a tile at a time."""

import numpy as np

from texloom._utils.arrays import Array
from texloom._utils.progress import Progress
from texloom.features.raster_fit import calibration_of, naming, settled
from texloom.features.sliding_window import Features, choose_features
from texloom.features.windows import Grid
from texloom.filters.base import FilterBank
from texloom.filters.planes import enlarge
from texloom.images import geotiff
from texloom.images.boxes import Box
from texloom.images.raster import Raster
from texloom.parallel.ordered import thread_count

_TILE_VALUES = 1 << 24
_TILE_PIXELS = 1024


class BankMapper:
    """Gives the values of a tile of the map. A cell has those of the pixel at its centre."""

    def __init__(
        self,
        raster: Raster,
        grid: Grid,
        bank: FilterBank,
        features: Features,
        n_jobs: int | None,
        progress: Progress,
    ) -> None:
        self._raster, self._grid, self._bank = raster, grid, bank.validated()
        self.title, self.threads = " ".join(repr(self._bank).split()), thread_count(n_jobs)
        with naming(raster):
            if hasattr(bank, "calibration_"):
                self.calibration = settled(bank.calibration, raster, self.threads, progress)
            else:
                unfitted = self._bank.calibration
                self.calibration = calibration_of(unfitted, [raster], self.threads, progress)
        self._bank.calibration_ = self.calibration
        names = self._bank.feature_names(self._bank.layers)
        self._chosen = choose_features(names, features)
        self.names = [names[index] for index in self._chosen]
        self.side = _TILE_PIXELS
        while self.side > geotiff.SIDE_MULTIPLE and (
            self.side**2 * len(self.names) > _TILE_VALUES
            or self.side * grid.rows.step > _TILE_PIXELS
            or self.side >= 2 * max(grid.shape)
        ):
            self.side //= 2

    def __call__(self, tile: Box) -> Array:
        rows, columns = (
            axis.spans(cells)[:, 0].clip(max=axis.size - 1)
            for axis, cells in ((self._grid.rows, tile.rows), (self._grid.columns, tile.columns))
        )
        wanted = Box.spanning(rows[0], rows[-1] + 1, columns[0], columns[-1] + 1)
        box = self._bank.context(wanted, self._raster.shape)
        with naming(self._raster):
            image = self._bank.prepare(self._raster.read(box))
        planes = [(plane, step) for maps, step in self._bank.filter(image) for plane in maps]
        cells = np.ix_(rows - box.y, columns - box.x)
        values = np.empty((len(self._chosen), *tile.shape), np.float32)
        for band, index in zip(values, self._chosen, strict=True):
            plane, step = planes[index]
            band[:] = enlarge(plane, step, box.shape)[cells]
        if image.valid is not None:
            values[:, ~image.valid[cells]] = np.nan
        return np.moveaxis(values, 0, 2)

    def warn(self) -> None:
        """A bank has features wherever there are pixels, so there is nothing to warn of."""
