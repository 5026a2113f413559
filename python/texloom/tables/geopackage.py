"""Writing polygons back to a GeoPackage, each with its row."""

import io
import json
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from texloom.errors import TexloomError
from texloom.features.properties import CRS, GEOMETRY
from texloom.tables.rows import Rows, joined

MAX_COLUMNS = 1998
"""SQLite's 2,000, less the polygon and its number."""

_LAYER = "regions"


def write(
    path: Path, names: Sequence[str], batches: Iterable[Rows], settings: Mapping[str, Any]
) -> None:
    import pyogrio
    import shapely

    if len(names) > MAX_COLUMNS:
        raise _too_wide(len(names))
    rows = joined(list(batches)).encodable()
    systems = set(rows.properties.get(CRS, ()))
    if len(systems) != 1 or any(shape is None for shape in rows.properties[GEOMETRY]):
        raise TexloomError("a GeoPackage needs polygons, in one coordinate system; use .parquet")
    columns = rows.leading(names) | dict(zip(names, rows.features.T.copy(), strict=True))
    if len(columns) > MAX_COLUMNS:
        raise _too_wide(len(columns))
    wkb = rows.properties[GEOMETRY]
    types = set(shapely.get_type_id(shapely.from_wkb(wkb)).tolist())
    is_multiple = types - {shapely.GeometryType.POLYGON} == {shapely.GeometryType.MULTIPOLYGON}
    is_single = types == {shapely.GeometryType.POLYGON}
    # GDAL wants the name to end in .gpkg, and a draft's does not.
    with io.BytesIO() as memory, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.raw.write(
            memory,
            wkb,
            list(columns.values()),
            list(columns),
            layer=_LAYER,
            driver="GPKG",
            crs=systems.pop(),
            geometry_type="Polygon" if is_single else "MultiPolygon" if is_multiple else "Unknown",
            promote_to_multi=is_multiple,
            layer_metadata={"texloom": json.dumps(settings)},
        )
        path.write_bytes(memory.getbuffer())


def is_own(path: Path) -> bool:
    """Whether it holds our layer, and nothing that someone has added."""
    import pyogrio

    layers = [name for name, _ in pyogrio.list_layers(path)]
    return layers == [_LAYER] and "texloom" in pyogrio.read_info(path)["layer_metadata"]


def _too_wide(columns: int) -> TexloomError:
    return TexloomError(
        f"a GeoPackage holds up to {MAX_COLUMNS:,} columns, and this table has {columns:,}; "
        "use .parquet"
    )
