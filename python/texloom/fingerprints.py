"""Short hashes of pixels, of descriptors and of the code behind them."""

import functools
import marshal
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType

import joblib
import numpy as np
from xxhash import xxh3_128, xxh3_128_digest

from texloom import _core
from texloom.arrays import Array
from texloom.component import Component

_IMPORTED = re.compile(rb"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)
_CODE_SUFFIXES = (".py", ".so", ".pyd")


def of_arrays(*arrays: Array | None) -> bytes:
    """16 bytes that depend on the arrays' types, shapes, values and masks."""
    digest = xxh3_128()
    for array in arrays:
        if array is not None:
            digest.update(f"{array.dtype.str}{array.shape}".encode())
            digest.update(np.ascontiguousarray(np.ma.filled(array, 0)).data)
            if np.ma.is_masked(array):
                digest.update(np.ascontiguousarray(np.ma.getmaskarray(array)).data)
    return digest.digest()


def of_setting(component: Component) -> str:
    """A hash of a component's class, parameters and fitted state."""
    return joblib.hash((type(component).__module__, written(component), component.get_state()))


def written(value: object) -> object:
    """A component as its class's name and its parameters, whether or not it is registered."""
    if isinstance(value, Component):
        parameters = value.validated().get_params(deep=False).items()
        return [type(value).__qualname__, {k: written(v) for k, v in parameters if k != "n_jobs"}]
    return list(map(written, value)) if isinstance(value, list | tuple) else value


def of_code(component: Component) -> str | None:
    """A hash of the code of a component and its members; `None` if some of it is in no file."""
    bases = (base for kind in _kinds(component) for base in kind.__mro__)
    parts = list(map(_of_class, dict.fromkeys(b for b in bases if Component in b.__mro__)))
    return None if None in parts else xxh3_128(b"".join(filter(None, parts))).hexdigest()


def _kinds(value: object) -> Iterator[type]:
    if isinstance(value, Component):
        yield type(value)
        value = list(value.validated().get_params(deep=False).values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _kinds(item)


@functools.cache
def _of_class(kind: type) -> bytes | None:
    package = kind.__module__.partition(".")[0]
    if package == "texloom":
        return _of_texloom()
    module = sys.modules.get(kind.__module__)
    file = Path(getattr(module, "__file__", None) or "")
    if not file.is_file():
        return None
    folders = map(Path, getattr(sys.modules.get(package), "__path__", ()))
    files = {file for folder in folders for file in _code_in(folder)} or _with_siblings(file, set())
    # A file can be edited after it was imported, so the code that is running counts too.
    methods = (method for method in vars(kind).values() if isinstance(method, FunctionType))
    running = b"".join(marshal.dumps(method.__code__, 2) for method in methods)
    return _of_files(files) + xxh3_128_digest(running)


@functools.cache
def _of_texloom() -> bytes:
    root = Path(__file__).parent
    return _of_files(
        {Path(_core.__file__), *_code_in(root / "descriptors"), *_code_in(root / "images")}
    )


def _code_in(folder: Path) -> Iterator[Path]:
    return (file for file in folder.rglob("*") if file.suffix in _CODE_SUFFIXES and file.is_file())


def _with_siblings(file: Path, found: set[Path]) -> set[Path]:
    """A lone module, and those beside it that it imports."""
    if file.is_file() and file not in found:
        found.add(file)
        for name in _IMPORTED.findall(file.read_bytes()):
            _with_siblings(file.with_name(f"{name.decode()}.py"), found)
    return found


def _of_files(files: set[Path]) -> bytes:
    return xxh3_128_digest(b"".join(xxh3_128_digest(file.read_bytes()) for file in sorted(files)))
