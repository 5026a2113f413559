"""From one of torch's networks to a graph for ONNX Runtime."""

import contextlib
import logging
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic

from texloom_deep.network import Network
from texloom_deep.running import Precision


def compile_graph(name: str, size: int, blocks: tuple[int, ...], precision: Precision) -> bytes:
    network = Network(name, size, blocks, torch.device("cpu"))
    levels = torch.zeros((1, 3, size, size), dtype=torch.uint8)
    with _quietly():
        program = torch.onnx.export(
            network.pretrained, (levels,), input_names=["levels"], dynamo=True, verbose=False
        )
        assert program is not None
        graph = _in_eight_bits(program.model_proto) if precision == "int8" else program.model_proto
    notes = {"checksum": network.checksum, "resampling": network.pretrained.resampling.name}
    onnx.helper.set_model_props(graph, notes)
    return graph.SerializeToString()


def _in_eight_bits(graph: onnx.ModelProto) -> onnx.ModelProto:
    """The linear layers alone. Each takes its input's range from the image: nothing is calibrated.

    Weights get 7 bits, since AVX2's sums of products would overflow with 8.
    """
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "graph.onnx")
        quantize_dynamic(graph, file, ["MatMul"], per_channel=True, reduce_range=True)
        return onnx.load(file)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter and the quantiser give advice that a user cannot act on."""
    disabled, guard = logging.root.manager.disable, logging.NullHandler()
    # Without a handler, the quantiser's first message would set up the program's logging.
    logging.root.addHandler(guard)
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
        logging.root.removeHandler(guard)
