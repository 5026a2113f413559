"""Texture maps: a descriptor's features for the window round every pixel."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from texloom._utils import kinds
from texloom._utils.arrays import Array
from texloom._utils.files import PathLike
from texloom._utils.outputs import check_outputs
from texloom._utils.progress import Progress, silent
from texloom.errors import TexloomError
from texloom.features.raster_fit import calibrated
from texloom.features.sliding_window import Features, SlidingWindow
from texloom.features.windows import Grid, Part, check_length
from texloom.filters.base import Bank
from texloom.images import geotiff
from texloom.images.boxes import Box, tiles_of
from texloom.images.image_set import Source
from texloom.images.raster import Raster
from texloom.images.raster_files import open_raster
from texloom.maps.bank_maps import BankMapper
from texloom.parallel.ordered import in_order
from texloom.plugins.resolve import Describer, choose_descriptor, resolve

MAX_VALUES = 4_000_000_000
"""Of a map that is held in memory."""

MAX_TILE = 4096

_MAP = kinds.marked("texture map", signature=rb'(?s)^texloom\n.*name="DESCRIPTOR"')
_TILE_VALUES = 1 << 21
_TILE_PIXELS = 1024


def texture_map(
    image: Source,
    descriptor: Describer = None,
    window: int = 7,
    step: int = 1,
    *,
    bank: Bank = None,
    features: Features = None,
    part: Part | None = None,
    n_jobs: int | None = None,
    tile: int | None = None,
    progress: Progress = silent,
) -> Array:
    """Measure features in a sliding window round each pixel.

    Windows are cropped at the image's edges, and masked pixels are left out of them. A window
    that is then too small for the descriptor, or has nothing to measure, is NaN.

    Parameters
    ----------
    image : path or array
        A picture, or any raster that GDAL reads.
    descriptor : str, Descriptor or list, optional
        A name, a descriptor, or a list to join. Unless it is fitted, a copy is fitted on the whole
        image, so that all windows share one calibration.
    window : int, default 7
        The side in pixels, up to 1,024.
    step : int, default 1
        The map has a value for each block of `step` × `step` pixels, on which its window is
        centred. A window that cannot be centred exactly stands half a pixel up and to the left.
    bank : str or FilterBank, optional
        Map this filter bank's features at each pixel, in place of a descriptor's in a `window`.
    features : str or list, optional
        Names, whole words of names, patterns with ``*``, or indices. By default all, in the order
        of `get_feature_names_out`.
    part : (int, int, int, int), optional
        Map only this rectangle: left, top, width and height. Windows reach past its edges, and
        the calibration is still the whole image's.
    n_jobs : int, optional
        Threads; by default one for each core. It changes no value.
    tile : int, optional
        The side of the pieces that the threads map. It changes no value.
    progress : callable, optional
        Is told how far each stage of the work has come.

    Returns
    -------
    ndarray of shape (height, width, features)
        The map, as float32. With a `step`, its height and width are divided by that, rounded up.

    Examples
    --------
    >>> image, _ = texloom.synthetic.mosaic(side=64)
    >>> texloom.texture_map(image, "haralick", window=7, features="contrast").shape
    (64, 64, 1)
    """
    if tile is not None:
        check_length("tile", tile, MAX_TILE)
    with open_raster(image) as raster:
        grid = Grid.of(raster.shape, window if bank is None else 1, step, part)
        mapper = _mapper(raster, grid, descriptor, bank, features, n_jobs, progress)
        shape = (*grid.shape, len(mapper.names))
        if math.prod(shape) > MAX_VALUES:
            raise TexloomError(
                f"the map would take {geotiff.in_units(4 * math.prod(shape))} of memory: choose "
                "features, a step or a part, or stream it to a file with texloom.maps.write_map"
            )
        values = np.empty(shape, np.float32)
        tiles = tiles_of(grid.shape, tile or mapper.side)
        with in_order(mapper, tiles, mapper.threads, progress, "mapping", portable=True) as done:
            for piece, found in zip(tiles, done, strict=True):
                values[piece.slices] = found
    mapper.warn()
    return values


def write_map(
    image: Source,
    output: PathLike,
    descriptor: Describer = None,
    window: int = 7,
    step: int = 1,
    *,
    bank: Bank = None,
    features: Features = None,
    part: Part | None = None,
    force: bool = False,
    n_jobs: int | None = None,
    progress: Progress = silent,
    announce: Callable[[str], object] | None = None,
) -> list[str]:
    """Write a `texture_map` to a GeoTIFF, a tile at a time, in bounded memory.

    Parameters
    ----------
    image : path or array
        A picture, or any raster that GDAL reads. Its coordinates are kept.
    output : path
        The GeoTIFF to write, with a band for each feature.
    descriptor : str, Descriptor or list, optional
        As in `texture_map`.
    window : int, default 7
        As in `texture_map`.
    step : int, default 1
        As in `texture_map`.
    bank : str or FilterBank, optional
        As in `texture_map`.
    features : str or list, optional
        As in `texture_map`.
    part : (int, int, int, int), optional
        As in `texture_map`.
    force : bool, default False
        Replace `output` even if it is not an earlier map.
    n_jobs : int, optional
        Cores to use; by default all. The result does not depend on it.
    progress : callable, optional
        Is told how far each stage of the work has come.
    announce : callable, optional
        Is called with a message that gives the map's size, before the work starts.

    Returns
    -------
    list of str
        The bands' names.

    Examples
    --------
    >>> image, _ = texloom.synthetic.mosaic(side=64)
    >>> texloom.maps.write_map(image, "contrast.tif", "haralick", 7, features="contrast")
    ['contrast_d1']
    """
    geotiff.check_output(output)
    with open_raster(image) as raster:
        check_outputs([(output, _MAP)], [image, *raster.files], force=force)
        grid = Grid.of(raster.shape, window if bank is None else 1, step, part)
        mapper = _mapper(raster, grid, descriptor, bank, features, n_jobs, progress)
        names, (height, width) = mapper.names, grid.shape
        if len(names) > (most := geotiff.MAX_BANDS_WRITTEN):
            raise TexloomError(f"a file holds up to {most:,} features, not {len(names):,}")
        about = {"DESCRIPTOR": mapper.title, "WINDOW": str(grid.rows.window), "STEP": str(step)}
        if value_range := mapper.calibration.value_range:
            about["VALUE_RANGE"] = ",".join(map(str, np.ravel(value_range)))
        georeference = raster.georeference and raster.georeference.of_cells(
            grid.rows.origin, grid.columns.origin, step
        )
        layout = geotiff.Layout(
            grid.shape,
            names,
            np.dtype("f4"),
            np.nan,
            mapper.side,
            georeference,
            about,
            kind=_MAP,
            has_repeats=bank is None,
            pixel_size=raster.pixel_size and raster.pixel_size.times(step),
        )
        geotiff.require_room(output, layout.size, "choose features, a step or a part")
        if announce and mapper.calibration.curves:
            announce(f"value range: {mapper.calibration.ranges()}")
        if announce:
            size = geotiff.in_units(layout.size)
            bands = f"{len(names):,} feature{'s' * (len(names) > 1)}"
            announce(f"{width:,} × {height:,} pixels × {bands}: up to {size}")

        def encoded(piece: Box) -> bytes:
            return layout.encode(mapper(piece))

        tiles = tiles_of(grid.shape, mapper.side)
        with in_order(encoded, tiles, mapper.threads, progress, "mapping", portable=True) as done:
            layout.save(output, done)
    mapper.warn()
    return names


def _mapper(
    raster: Raster,
    grid: Grid,
    descriptor: Describer,
    bank: Bank,
    features: Features,
    n_jobs: int | None,
    progress: Progress,
) -> _Mapper | BankMapper:
    if bank is None:
        return _Mapper(raster, grid, descriptor, features, n_jobs, progress)
    if descriptor is not None:
        raise TexloomError("map a descriptor or a filter bank, not both")
    return BankMapper(raster, grid, resolve("filter_bank", bank), features, n_jobs, progress)


class _Mapper:
    """Gives the values of a tile of the map."""

    def __init__(
        self,
        raster: Raster,
        grid: Grid,
        descriptor: Describer,
        features: Features,
        n_jobs: int | None,
        progress: Progress,
    ) -> None:
        self._chosen = choose_descriptor(descriptor, n_jobs, masked=False)
        self.grid, self.threads = grid, self._chosen.threads
        self.windows = SlidingWindow(calibrated(self._chosen, raster, progress), raster, features)
        self.windows.require_window(grid.rows.window, grid.columns.window)
        self.names, self.calibration = self.windows.names, self.windows.descriptor.calibration_
        self.side = self._side()

    def warn(self) -> None:
        self.windows.warn()

    @property
    def title(self) -> str:
        return " ".join(repr(self._chosen).split())

    def __call__(self, tile: Box) -> Array:
        return self.windows(self.grid.rows.spans(tile.rows), self.grid.columns.spans(tile.columns))

    def _side(self) -> int:
        """The largest that is small in memory, in and out, and leaves no thread without work."""
        axis, side = self.grid.rows, 256
        while side > geotiff.SIDE_MULTIPLE and (
            side**2 * len(self.windows.names) > _TILE_VALUES
            or side * axis.step > max(_TILE_PIXELS, 2 * axis.window)
            or side**2 * (2 * self.threads - 1) > math.prod(self.grid.shape)
        ):
            side //= 2
        return side
