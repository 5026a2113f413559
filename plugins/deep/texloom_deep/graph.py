"""Runs a compiled network in ONNX Runtime: an image to each thread, and without torch."""

import contextlib
import functools
import os
import sys
import tempfile
import threading
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import numpy as np
from numpy.typing import NDArray
from PIL.Image import Resampling
from xxhash import xxh3_64, xxh3_128

from texloom_deep.running import Pixels, Precision, resized
from texloom_deep.weights import hub_file

# ONNX Runtime reports its use to Microsoft, unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

onnxruntime.disable_telemetry_events()

_RECIPE = 1
"""Raise it when `compiling` changes, so that kept graphs are made again."""
_loading = threading.Lock()


class Graph:
    def __init__(self, name: str, size: int, blocks: tuple[int, ...], precision: Precision) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            _compiled(name, size, blocks, precision), options, ["CPUExecutionProvider"]
        )
        notes = self._session.get_modelmeta().custom_metadata_map
        self._size, self._resampling = size, Resampling[notes["resampling"]]
        self.checksum: str = notes["checksum"]
        self.width: int = self._session.get_outputs()[0].shape[1]

    def features(self, images: Sequence[Pixels], threads: int) -> NDArray[np.float64]:
        with ThreadPoolExecutor(threads, "deep") as pool:
            return np.concatenate(list(pool.map(self._row, images)), dtype=np.float64)

    def _row(self, image: Pixels) -> NDArray[np.float32]:
        levels = resized(image, self._size, self._resampling)[None]
        return self._session.run(None, {"levels": np.ascontiguousarray(levels)})[0]


def load(name: str, size: int, blocks: tuple[int, ...], precision: Precision) -> Graph:
    with _loading:
        return _kept(name, size, blocks, precision)


_kept = functools.lru_cache(maxsize=4)(Graph)


def _compiled(name: str, size: int, blocks: tuple[int, ...], precision: Precision) -> bytes:
    """The graph is kept beside the weights, after its digest: a damaged one might still run."""
    weights = Path(hub_file(name, name)).stat()
    key = xxh3_64(repr((_RECIPE, size, blocks, weights.st_size, weights.st_mtime_ns)).encode())
    folder = Path(huggingface_hub.constants.HF_ASSETS_CACHE, "texloom-deep")
    file = folder / f"{name.removeprefix('timm/')}-{precision}-{key.hexdigest()}"
    with contextlib.suppress(OSError), file.open("rb") as kept:
        digest, graph = kept.read(16), kept.read()
        if xxh3_128(graph).digest() == digest:
            return graph

    print(f"compiling {name}, once for these settings", file=sys.stderr)
    from texloom_deep.compiling import compile_graph

    graph = compile_graph(name, size, blocks, precision)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as unfinished:
            Path(unfinished, "graph").write_bytes(xxh3_128(graph).digest() + graph)
            Path(unfinished, "graph").replace(file)
    except OSError as error:
        warnings.warn(
            f"the compiled network cannot be kept in {folder} ({error.strerror}), so each run will "
            "compile it again; set HF_ASSETS_CACHE to a folder that can be written",
            stacklevel=1,
        )
    return graph
