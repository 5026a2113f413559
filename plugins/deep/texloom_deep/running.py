"""Chooses what runs a network: ONNX Runtime, or torch, which takes seconds to import."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
import PIL.Image
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Precision = Literal["float32", "int8"]

DEFAULT_MODEL = "timm/vit_small_patch14_dinov2.lvd142m"
COMPILED = (DEFAULT_MODEL, "timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k")
"""The networks whose compiled graphs are tested against timm. Each name is its repository too."""

_ACCELERATORS = ("nvidiactl", "kfd", "dri", "dxg", "accel")


class Runner(Protocol):
    checksum: str
    width: int

    def features(self, images: Sequence[Pixels], threads: int) -> NDArray[np.float64]:
        """A row for each image of one or three layers."""


def full_name(name: str) -> str:
    """The name with its weights spelt out."""
    if name in COMPILED:
        return name
    from texloom_deep import zoo

    return zoo.full_name(name)


def load(name: str, size: int, blocks: tuple[int, ...], precision: Precision) -> Runner:
    """Networks are kept in modules, so that descriptors stay small when they are pickled."""
    if name in COMPILED and (precision == "int8" or _is_on_processor()):
        from texloom_deep import graph

        return graph.load(name, size, blocks, precision)
    from texloom_deep import network

    return network.load(name, size, blocks)


def _is_on_processor() -> bool:
    """torch is asked only if there may be a GPU."""
    named = os.environ.get("TEXLOOM_DEEP_DEVICE")
    has_none = sys.platform == "linux" and not any(Path("/dev", d).exists() for d in _ACCELERATORS)
    if named == "cpu" or (has_none and not named):
        return True
    from texloom_deep.network import chosen_device

    return chosen_device().type == "cpu"


def resized(pixels: Pixels, size: int, resampling: PIL.Image.Resampling) -> Pixels:
    """Three planes of `size` × `size`."""
    picture = PIL.Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    return np.asarray(picture.resize((size, size), resampling).convert("RGB")).transpose(2, 0, 1)
