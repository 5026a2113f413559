"""Short hashes of pixels, of descriptors and of the code behind them."""

import functools
import importlib
import json
import operator
import os
import pickle
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType

import numpy as np
from xxhash import xxh3_128, xxh3_128_digest

from texloom import _core
from texloom._utils.arrays import Array
from texloom.base.component import Component, parameters_of

_IMPORTED = re.compile(rb"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)
_ROOT = Path(__file__).parents[1]
_FEATURE_FOLDERS = ("descriptors", "features", "filters", "images")
"""Code that affects features must stay within these, or the cache would outlive an edit."""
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
    parts = [type(component).__module__, setting(component), component.get_state()]
    return of_value(parts)


def of_value(value: object) -> str:
    """A hash of plain values and arrays, and of anything else by its pickle."""
    return xxh3_128(json.dumps(_plain(value)).encode()).hexdigest()


def setting(component: Component) -> list[object]:
    """Its class's name and its parameters, whether or not it is registered."""
    name_of = operator.attrgetter("__qualname__")
    return [name_of(type(component)), parameters_of(component, name_of)]


def of_code(estimator: object) -> str | None:
    """A hash of the code of an estimator and its members; `None` if some of it is in no file."""
    bases = dict.fromkeys(base for kind in _kinds(estimator) for base in kind.__mro__)
    # Each part once, so that the hash is the same on the stand-ins.
    parts = dict.fromkeys(map(_of_class, bases))
    return None if None in parts else xxh3_128(b"".join(filter(None, parts))).hexdigest()


@functools.cache
def of_package() -> str:
    """A hash of all of texloom's code."""
    return _of_files(set(_code_in(_ROOT))).hex()


@functools.cache
def of_source(package: str) -> str | None:
    """A hash of a package's Python files as they were when first asked for, on any machine."""
    module = importlib.import_module(package)
    folders = map(Path, getattr(module, "__path__", ()))
    files = {file for folder in folders for file in folder.rglob("*.py")}
    files = files or {Path(getattr(module, "__file__", None) or "")}
    return _of_files(files).hex() if all(file.suffix == ".py" for file in files) else None


def _plain(value: object) -> object:
    """As JSON values, which are equal whether a state was fitted here or loaded from a file."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return {"dict": sorted((repr(key), _plain(item)) for key, item in value.items())}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return {"array": of_arrays(value).hex()}
    if isinstance(value, int | float | str | None):
        return value
    return {"pickle": xxh3_128_digest(pickle.dumps(value)).hex()}


def _kinds(value: object) -> Iterator[type]:
    if hasattr(value, "get_params") and not isinstance(value, type):
        yield type(value)
        ready = value.validated() if isinstance(value, Component) else value
        value = list(ready.get_params(deep=False).values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _kinds(item)


@functools.cache
def _of_class(kind: type) -> bytes | None:
    package = kind.__module__.partition(".")[0]
    if package == "texloom":
        return _of_texloom()
    if package == "sklearn" or package in sys.stdlib_module_names:
        return b""
    module = sys.modules.get(kind.__module__)
    file = Path(getattr(module, "__file__", None) or "")
    if not file.is_file():
        return None
    folders = map(Path, getattr(sys.modules.get(package), "__path__", ()))
    files = {file for folder in folders for file in _code_in(folder)} or _with_siblings(file, set())
    # A file can be edited after it was imported, so the code that is running counts too.
    methods = (method for method in vars(kind).values() if isinstance(method, FunctionType))
    running = b"".join(_of_bytecode(method.__code__) for method in methods)
    return _of_files(files) + xxh3_128_digest(running)


def _of_bytecode(code: CodeType) -> bytes:
    """Equal in every process, which `marshal` promises in no version that can hold a slice."""

    def constant(value: object) -> object:
        if isinstance(value, CodeType):
            return _of_bytecode(value)
        return sorted(map(repr, value)) if isinstance(value, frozenset) else value

    return code.co_code + ascii((code.co_names, list(map(constant, code.co_consts)))).encode()


@functools.cache
def _of_texloom() -> bytes:
    folders = [_ROOT / name for name in _FEATURE_FOLDERS]
    return _of_files({Path(_core.__file__), *(file for f in folders for file in _code_in(f))})


def _code_in(folder: Path) -> Iterator[Path]:
    for above, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "__pycache__"]
        files = (Path(above, name) for name in names if name.endswith(_CODE_SUFFIXES))
        yield from filter(Path.is_file, files)


def _with_siblings(file: Path, found: set[Path]) -> set[Path]:
    """A lone module, and those beside it that it imports."""
    if file.is_file() and file not in found:
        found.add(file)
        for name in _IMPORTED.findall(file.read_bytes()):
            _with_siblings(file.with_name(f"{name.decode()}.py"), found)
    return found


def _of_files(files: set[Path]) -> bytes:
    return xxh3_128_digest(
        b"".join(xxh3_128_digest(file.read_bytes()) for file in sorted(files, key=str))
    )
