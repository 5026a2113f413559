"""Labels that were drawn in a GIS or in QuPath. Only the geo extra has the libraries for them."""

import functools
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyogrio
import rasterio.features
import rasterio.warp
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.transform import Affine

from texloom._utils.arrays import Array, Floats, Integers, Mask
from texloom.errors import TexloomError, unknown_name
from texloom.images.boxes import Box, Shape
from texloom.images.raster import Raster

MAX_SHAPES = 2_000_000

_LIKELY_FIELDS = "classification class label class_name classname category type name".split()  # noqa: SIM905


@dataclass(frozen=True)
class Shapes:
    """A file's shapes, in a raster's pixels, and their attributes."""

    path: Path
    geometries: Array
    """shapely's."""
    fields: dict[str, list[object]]
    """Each attribute's value for each shape; `None` where it has none."""
    wkb: Array
    """The shapes as the file has them, in its `crs`."""
    crs: str | None
    keys: dict[str, list[object]]
    """The file's primary key, if it has one, which a GIS shows among the attributes."""

    @classmethod
    def read(cls, path: Path, raster: Raster, layer: str | None = None) -> Self:
        path.stat()
        keys = {}
        try:
            if path.suffix.lower() == ".csv":
                meta, encoded, columns = _points(path)
            else:
                source = _source(path)
                chosen = _layer(path, source, layer)
                meta, ids, encoded, columns = pyogrio.raw.read(
                    source, layer=chosen, max_features=MAX_SHAPES + 1, return_fids=True
                )
                if path.suffix.lower() == ".gpkg":
                    key = pyogrio.read_info(source, layer=chosen)["fid_column"]
                    keys = {key: ids.tolist()} if key else {}
            if len(encoded) > MAX_SHAPES:
                raise TexloomError(f"{path} has over {MAX_SHAPES:,} shapes, the limit")
            geometries = shapely.from_wkb(encoded)
        except (DataSourceError, DataLayerError, shapely.errors.ShapelyError) as error:
            raise TexloomError(f"{path} cannot be read: {error}") from None
        pairs = zip(meta["fields"], columns, strict=True)
        fields = {name: list(map(_tidy, column.tolist())) for name, column in pairs}
        # QuPath draws in pixels, whatever the image's coordinates.
        if "objectType" not in fields:
            geometries = shapely.transform(
                geometries, lambda xy: _to_pixels(xy, meta["crs"], raster, path)
            )
        shapes = cls(path, geometries, fields, encoded, meta["crs"], keys)
        shapes._require_overlap(raster)
        return shapes

    @property
    def are_drawn(self) -> Mask:
        return shapely.get_num_coordinates(self.geometries) > 0

    def classes(self, field: str | None = None) -> list[object]:
        """Each shape's value of a field: by default, the one that most likely holds classes."""
        return self.fields[_field(self.path, self.fields, field)]

    def only(self, positions: Integers) -> Self:
        fields, keys = (
            {name: [values[k] for k in positions] for name, values in columns.items()}
            for columns in (self.fields, self.keys)
        )
        geometries, wkb = self.geometries[positions], self.wkb[positions]
        return replace(self, geometries=geometries, fields=fields, wkb=wkb, keys=keys)

    def touching(self, box: Box) -> Integers:
        return np.sort(self._tree.query(_box(box), "intersects"))

    def burn(self, box: Box, *, backwards: bool = False) -> Integers:
        """For each pixel, the position from 1 of the last shape that holds its centre, or 0."""
        pairs = [(self.geometries[k], int(k) + 1) for k in np.sort(self._tree.query(_box(box)))]
        if not pairs:
            return np.zeros(box.shape, np.intp)
        corner = Affine.translation(box.x, box.y)
        return rasterio.features.rasterize(
            pairs[::-1] if backwards else pairs, box.shape, transform=corner, dtype="int32"
        )

    def each(self, shape: Shape) -> Iterator[tuple[Box, Mask]]:
        """Each shape's box in an image, and the pixels there whose centres it holds."""
        bounds = shapely.bounds(self.geometries)
        starts = np.floor(bounds[:, :2]).clip(0, shape[::-1]).astype(int).tolist()
        stops = (np.floor(bounds[:, 2:]) + 1).clip(0, shape[::-1]).astype(int).tolist()
        with rasterio.Env():
            for geometry, (x, y), (right, bottom) in zip(
                self.geometries, starts, stops, strict=True
            ):
                box, corner = Box(x, y, right - x, bottom - y), Affine.translation(x, y)
                burned = np.zeros(box.shape, np.uint8)
                if burned.size:
                    rasterio.features.rasterize([geometry], out=burned, transform=corner)
                yield box, burned.view(bool)

    @functools.cached_property
    def _tree(self) -> Any:
        return shapely.STRtree(self.geometries)

    def _require_overlap(self, raster: Raster) -> None:
        if not self.are_drawn.any():
            return
        is_off = not len(self.touching(raster.whole))
        # Degrees pass for a speck near the picture's corner.
        is_speck = np.ptp(shapely.get_coordinates(self.geometries), axis=0).max() < 1
        if raster.georeference is None and (is_off or is_speck):
            raise TexloomError(
                f"{raster.name} has no coordinates, and the shapes in {self.path} are not in its "
                "pixels"
            )
        if is_off:
            raise TexloomError(
                f"nothing in {self.path} lies on {raster.name}; check both coordinate systems"
            )


def _points(path: Path) -> tuple[dict[str, Any], Array, list[Array]]:
    """A table of points, in the raster's own coordinates or in degrees."""
    for x, y, crs in (("x,easting", "y,northing", None), ("lon*", "lat*", "EPSG:4326")):
        options = {"X_POSSIBLE_NAMES": x, "Y_POSSIBLE_NAMES": y, "KEEP_GEOM_COLUMNS": "NO"}
        meta, _, encoded, columns = pyogrio.raw.read(
            path.absolute(), max_features=MAX_SHAPES + 1, AUTODETECT_TYPE="YES", **options
        )
        if encoded is not None:
            return meta | {"crs": crs}, encoded, columns
    raise TexloomError(f"{path} should have the columns x and y, or lon and lat, and a class")


def _source(path: Path) -> Path | bytes:
    """QuPath may write a bare list of features, which GDAL does not take for GeoJSON."""
    with path.open("rb") as file:
        if not file.read(64).lstrip().startswith(b"["):
            return path.absolute()
    return b'{"type": "FeatureCollection", "features": %b}' % path.read_bytes()


def _box(tile: Box) -> Any:
    return shapely.box(tile.x, tile.y, tile.columns.stop, tile.rows.stop)


def _layer(path: Path, source: Path | bytes, wanted: str | None) -> str | int:
    # QGIS keeps styles in a table without shapes.
    layers = [name for name, kind in pyogrio.list_layers(source) if kind is not None]
    if wanted is not None and wanted not in layers:
        raise TexloomError(f"{path}: {unknown_name('layer', wanted, layers)}")
    if wanted is None and len(layers) != 1:
        raise TexloomError(
            f"{path}: choose a layer with --layer, from {', '.join(layers) or 'none'}"
        )
    return 0 if isinstance(source, bytes) else wanted or layers[0]


def _field(path: Path, fields: dict[str, list[object]], wanted: str | None) -> str:
    by_case = {name.lower(): name for name in fields}
    if wanted is not None:
        if wanted not in fields and wanted.lower() not in by_case:
            raise TexloomError(f"{path}: {unknown_name('field', wanted, fields)}")
        return wanted if wanted in fields else by_case[wanted.lower()]
    filled = [name for name, values in fields.items() if any(v is not None for v in values)]
    if not filled:
        raise TexloomError(f"{path} has no shape with an attribute to be its class")
    likely = [by_case[name] for name in _LIKELY_FIELDS if by_case.get(name) in filled]
    others = [name for name in filled if name.lower() not in ("id", "fid")] or filled
    if not likely and len(others) > 1:
        raise TexloomError(
            f"{path}: choose the classes' field with --field, from {', '.join(filled)}"
        )
    return (likely or others)[0]


def _tidy(value: object) -> object:
    """A column of integers comes as floats if one is missing, and typed text has stray spaces."""
    if isinstance(value, str) and value.startswith("{"):
        # QuPath's classification is an object, with one name or a list of them.
        with suppress(ValueError, TypeError):
            named = json.loads(value)
            value = named.get("name") or ": ".join(named.get("names", ())) or value
    if isinstance(value, float):
        return None if np.isnan(value) else int(value) if value.is_integer() else value
    return value if value is None or isinstance(value, int) else str(value).strip() or None


def _to_pixels(points: Floats, crs: str | None, raster: Raster, path: Path) -> Array:
    georeference = raster.georeference
    if georeference is None or not len(points):
        # QGIS hangs a picture without coordinates below the x axis.
        return points * [1, -1] if len(points) and np.median(points[:, 1]) < 0 else points
    if georeference.transform is None:
        raise TexloomError(f"{raster.name} has no grid on the ground; warp it, or paint its labels")
    if crs and georeference.crs:
        try:
            points = np.transpose(rasterio.warp.transform(crs, georeference.crs, *points.T))
        # rasterio does not export the classes of GDAL's errors.
        except Exception as error:
            raise TexloomError(
                f"{path} cannot be put in the raster's coordinates: {error}"
            ) from None
    matrix = np.reshape(georeference.transform, (3, 3))
    return np.linalg.solve(matrix[:2, :2], (points - matrix[:2, 2]).T).T
