"""Values on their way to a worker, with what they need there: files, plugins and large arrays."""

import io
import os
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle  # type: ignore[import-untyped]

from texloom.base import hashing
from texloom.base.scikit import BaseEstimator
from texloom.parallel.context import ClusterError
from texloom.plugins import local

LARGE_BYTES = 1 << 18
"""An array of this size travels apart, so that tasks which share it have it sent once."""


class Payload(NamedTuple):
    content: bytes
    files: dict[str, int | None]
    """The sizes of those that it names, by their absolute paths."""
    plugin_files: list[local.PluginFile]
    packages: dict[str, str | None]
    """A hash of the source of each plugin whose classes it names."""


def pack(value: object) -> tuple[bytes, list[memoryview]]:
    """A parcel, and its large arrays. Every `Path` in it is taken for a file to be read."""
    large: list[memoryview] = []

    def stays(buffer: pickle.PickleBuffer) -> bool:
        if (view := buffer.raw()).nbytes >= LARGE_BYTES:
            large.append(view)
        return view.nbytes < LARGE_BYTES

    packer = _Packer(content := io.BytesIO(), protocol=5, buffer_callback=stays)
    try:
        packer.dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise ClusterError(f"the work cannot be sent to the cluster: {error}") from error
    plugin_files = list(filter(None, map(local.file_of, packer.packages)))
    installed = packer.packages - {"texloom", "sklearn", "__main__"}
    packages = {n: hashing.of_source(n) for n in installed if not local.file_of(n)}
    return pickle.dumps(Payload(content.getvalue(), packer.files, plugin_files, packages)), large


def unpack(packed: bytes, large: list[bytes]) -> Any:
    """On a worker. The message of a `ClusterError` goes on from the worker's name."""
    try:
        payload: Payload = pickle.loads(packed)
        for file, size in payload.files.items():
            # A file that the client cannot read either is skipped in the usual way.
            if size is not None and (found := _size(file)) != size:
                fault = "cannot read" if found is None else "has a different file at"
                raise ClusterError(
                    f"{fault} {file}; workers read the images themselves, so put them on a "
                    "file system that every worker has at the same path"
                )
        for name, source in payload.packages.items():
            if source and hashing.of_source(name) != source:
                raise ClusterError(
                    f"has another version of the plugin {name}; install this one, and restart it"
                )
        return pickle.loads(payload.content, buffers=large)
    except ImportError as error:
        raise ClusterError(
            f"cannot import {error.name or error}; install the same plugins and extras there"
        ) from None
    except ClusterError:
        raise
    # Unpickling runs plugin files and opens rasters.
    except Exception as error:
        raise ClusterError(f"cannot take the work: {type(error).__name__}: {error}") from None


class _Packer(cloudpickle.Pickler):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.files: dict[str, int | None] = {}
        self.packages: set[str] = set()

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Path):
            file = os.fspath(value.absolute())
            self.files[file] = _size(file)
            return Path, (file,)
        if isinstance(value, type) and issubclass(value, BaseEstimator):
            self.packages.add(value.__module__.partition(".")[0])
        return super().reducer_override(value)


def _size(file: str) -> int | None:
    try:
        return os.stat(file).st_size if os.access(file, os.R_OK) else None  # noqa: PTH116
    except (OSError, ValueError):
        return None
