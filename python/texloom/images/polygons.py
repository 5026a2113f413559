"""Labels that were drawn in a GIS. Only the geo extra has the libraries for them."""

from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import rasterio.features
import rasterio.warp
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.transform import Affine

from texloom._utils.arrays import Array, Floats, Integers
from texloom.errors import TexloomError, unknown_name
from texloom.images.annotations import MAX_CLASSES, Annotations
from texloom.images.boxes import Box
from texloom.images.raster import Raster

_LIKELY_FIELDS = ("class", "label", "class_name", "classname", "category", "type", "name")


def drawn(path: Path, raster: Raster, field: str | None, layer: str | None) -> Annotations:
    """A pixel is marked if its centre is in a shape, and in none of another class."""
    path.stat()
    try:
        meta, _, encoded, columns = pyogrio.raw.read(path.absolute(), layer=_layer(path, layer))
        shapes = shapely.from_wkb(encoded)
    except (DataSourceError, DataLayerError, shapely.errors.ShapelyError) as error:
        raise TexloomError(f"{path} cannot be read: {error}") from None
    fields = {
        name: list(map(_tidy, c.tolist())) for name, c in zip(meta["fields"], columns, strict=True)
    }
    values = fields[_field(path, fields, field)]
    usable = np.array([v is not None for v in values], bool) & (
        shapely.get_num_coordinates(shapes) > 0
    )
    notes = (
        []
        if usable.all()
        else [f"Left out, for want of a class or a shape: {(~usable).sum()} in {path}."]
    )
    classes, codes = np.unique(
        np.array([values[k] for k in np.flatnonzero(usable)]), return_inverse=True
    )
    if len(classes) > MAX_CLASSES:
        raise TexloomError(f"{path} has over {MAX_CLASSES} classes; is that the right field?")
    # In order of class, so that drawing forwards and backwards shows where two classes overlap.
    order = np.argsort(codes, kind="stable")
    shapes = shapely.transform(
        shapes[usable][order], lambda xy: _to_pixels(xy, meta["crs"], raster, path)
    )
    code_of, tree = np.append(-1, codes[order]), shapely.STRtree(shapes)
    outside = len(shapes) - len(tree.query(_box(raster.whole), "intersects"))
    if raster.georeference is None and len(shapes):
        # Degrees pass for a speck near the picture's corner.
        spans = np.ptp(shapely.get_coordinates(shapes), axis=0)
        if outside == len(shapes) or spans.max() < 1:
            raise TexloomError(
                f"{raster.name} has no coordinates, and the shapes in {path} are not in its pixels"
            )
    if outside:
        if outside == len(shapes):
            raise TexloomError(
                f"nothing in {path} lies on {raster.name}; check both coordinate systems"
            )
        notes.append(f"Left out, as they lie off the raster: {outside} in {path}.")

    def read(tile: Box) -> Integers:
        pairs = [(shapes[k], int(k) + 1) for k in np.sort(tree.query(_box(tile)))]
        if not pairs:
            return np.zeros(tile.shape, np.intp)
        corner = Affine.translation(tile.x, tile.y)
        last, first = (
            rasterio.features.rasterize(some, tile.shape, transform=corner, dtype="int32")
            for some in (pairs, pairs[::-1])
        )
        return np.where(code_of[last] == code_of[first], last, 0)

    def label(mark: int) -> object:
        return classes[code_of[mark]].item()

    return Annotations(read, label, True, frozenset(classes.tolist()), notes)


def _box(tile: Box) -> Any:
    return shapely.box(tile.x, tile.y, tile.columns.stop, tile.rows.stop)


def _layer(path: Path, wanted: str | None) -> str:
    # QGIS keeps styles in a table without shapes.
    layers = [name for name, kind in pyogrio.list_layers(path.absolute()) if kind is not None]
    if wanted is not None and wanted not in layers:
        raise TexloomError(f"{path}: {unknown_name('layer', wanted, layers)}")
    if wanted is None and len(layers) != 1:
        raise TexloomError(
            f"{path}: choose a layer with --layer, from {', '.join(layers) or 'none'}"
        )
    return wanted or layers[0]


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
