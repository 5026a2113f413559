"""A lone .py file as a plugin. Only a spec that names one ever loads it."""

import sys
import traceback
from dataclasses import dataclass
from importlib import util
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from xxhash import xxh3_64_hexdigest

from texloom.errors import TexloomError

_loaded: dict[str, "PluginFile"] = {}


@dataclass(frozen=True)
class PluginFile:
    """The file as it was when it was read. Unpickling one loads it, from that same text, so
    whatever follows it in a pickle can refer to its classes, in any process on any machine."""

    path: str
    source: bytes

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read and run the file, or say on which of its lines that failed."""
        if path.suffix != ".py":
            raise TexloomError(f"{path.name} is not a .py file; installed plugins need no mention")
        try:
            file = cls(str(path), path.read_bytes())
        except OSError as error:
            raise TexloomError(f"{path}: {error.strerror}; it is relative to the spec") from None
        try:
            file.load()
        except (Exception, SystemExit) as error:
            raise TexloomError(_explain(error, path)) from error
        return file

    @property
    def digest(self) -> str:
        return xxh3_64_hexdigest(self.source)

    def load(self) -> ModuleType:
        """Each text is a module of its own name, so nothing made by one passes for another's."""
        name = f"texloom_file_{xxh3_64_hexdigest(ascii(self.path).encode() + self.source)}"
        if name not in _loaded:
            spec = util.spec_from_file_location(name, self.path)
            assert spec is not None
            module = sys.modules[name] = util.module_from_spec(spec)
            # Not `import`, whose bytecode cache misses an edit of the same size within a second.
            exec(compile(self.source, self.path, "exec", dont_inherit=True), vars(module))
            _loaded[name] = self
        return sys.modules[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self.path, self.source)


def file_of(module: str) -> PluginFile | None:
    return _loaded.get(module)


def _arrive(path: str, source: bytes) -> PluginFile:
    file = PluginFile(path, source)
    file.load()
    return file


def _explain(error: BaseException, path: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines, reason = [frame.lineno for frame in frames if frame.filename == str(path)], str(error)
    if isinstance(error, SyntaxError) and not lines:
        lines, reason = [error.lineno], error.msg
    if isinstance(error, ModuleNotFoundError) and (path.parent / f"{error.name}.py").exists():
        reason += "; a plugin file cannot import the files beside it, but a package can"
    where = f"{path.name}, line {lines[-1]}" if lines and lines[-1] else path.name
    return f"{where}: {type(error).__name__}: {reason}"
