"""How a table was made, which travels with it."""

import json
import sys
from pathlib import Path
from typing import Any

from texloom import _core
from texloom._utils import kinds
from texloom.descriptors.base import Descriptor
from texloom.errors import TexloomError
from texloom.plugins.resolve import name_of, parameters

_FORMAT = "texloom table settings"
_LIBRARIES = ("numpy", "scipy", "tifffile", "rasterio", "nibabel", "SimpleITK")

SETTINGS = kinds.Kind("file of settings", lambda path: _FORMAT.encode() in kinds.metadata(path))


def settings_of(fitted: Descriptor, rows: str) -> dict[str, Any]:
    """As JSON values, which name no file. `rows` says what one row describes."""
    used = [name for name in _LIBRARIES if name in sys.modules]
    settings = {
        "format": _FORMAT,
        "version": 1,
        "rows": rows,
        "descriptor": {_name(fitted): parameters(fitted)},
        "calibration": fitted.calibration_.pack(),
        "versions": {"texloom": _core.__version__} | {n: sys.modules[n].__version__ for n in used},
    }
    return dict(json.loads(json.dumps(settings, default=_plain)))


def file_beside(table: Path) -> Path | None:
    """Where the settings go if the format has no place for them."""
    return table.with_name(f"{table.name}.json") if table.suffix.lower() == ".csv" else None


def _name(descriptor: Descriptor) -> str:
    try:
        return name_of(type(descriptor))
    except TexloomError:  # It need not be registered.
        return type(descriptor).__name__


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else repr(value)
