"""Runs a network in torch, so that a row depends neither on its batch nor on the threads.

torch chooses its algorithms, and with them the order of its sums, by the size of the batch and the
number of threads. So every pass has the same size, and runs on one thread.
"""

import functools
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray
from xxhash import xxh3_128

from texloom import TexloomError
from texloom_deep import zoo
from texloom_deep.running import Pixels, resized
from texloom_deep.weights import first_line

_GPU_BATCH = 16
_loading = threading.Lock()
_gpu = threading.Lock()


class Network:
    """A pretrained network on a device, for square images of one size."""

    def __init__(self, name: str, size: int, blocks: Sequence[int], device: torch.device) -> None:
        self.pretrained = zoo.fetch(name, size, blocks)
        self._size, self._device = size, device
        self.checksum = _checksum(self.pretrained.module, positions=not blocks)
        try:
            self.pretrained.eval().to(device)
            self.width = self._forward([np.zeros((size, size, 3), np.uint8)], 1).shape[1]
        except (AssertionError, RuntimeError, ValueError) as error:
            raise TexloomError(
                f"{name} cannot run with size={size} on {device} ({first_line(error)})"
                f"{zoo.size_hint(name, size)}"
            ) from error

    def features(self, images: Sequence[Pixels], threads: int) -> NDArray[np.float64]:
        """A row for each image of one or three layers."""
        if self._device.type == "cpu":
            return self.singly(images, threads)
        return self.in_batches(images, _GPU_BATCH)

    def singly(self, images: Sequence[Pixels], threads: int) -> NDArray[np.float64]:
        """An image to each thread: a processor gains nothing from larger passes."""
        before = torch.get_num_threads()
        try:
            with ThreadPoolExecutor(threads, "deep", torch.set_num_threads, (1,)) as pool:
                return np.concatenate(list(pool.map(lambda one: self._forward([one], 1), images)))
        finally:
            # The last number that was set is also the default of every thread started later.
            torch.set_num_threads(before)

    def in_batches(self, images: Sequence[Pixels], batch: int) -> NDArray[np.float64]:
        """Passes of `batch` images, the last filled up with black ones."""
        exact = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
        with _gpu, exact:
            starts = range(0, len(images), batch)
            return np.concatenate([self._forward(images[at : at + batch], batch) for at in starts])

    def _forward(self, images: Sequence[Pixels], batch: int) -> NDArray[np.float64]:
        levels = np.zeros((batch, 3, self._size, self._size), np.uint8)
        for place, pixels in enumerate(images):
            levels[place] = resized(pixels, self._size, self.pretrained.resampling)
        with torch.inference_mode():
            rows = self.pretrained(torch.from_numpy(levels).to(self._device))
        return rows[: len(images)].cpu().numpy().astype(np.float64)


def load(name: str, size: int, blocks: tuple[int, ...] = ()) -> Network:
    with _loading:
        return _kept(name, size, blocks, chosen_device())


_kept = functools.lru_cache(maxsize=4)(Network)


def chosen_device() -> torch.device:
    if not (named := os.environ.get("TEXLOOM_DEEP_DEVICE")):
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.device(named)
    except RuntimeError:
        raise TexloomError(
            f"TEXLOOM_DEEP_DEVICE is {named!r}, and should be a device such as cpu, cuda:1 or mps"
        ) from None


def _checksum(module: torch.nn.Module, *, positions: bool) -> str:
    """Of the values alone, in any order: libraries rename and reorder their layers.

    A transformer's `positions` are resampled to the size, so their last digits follow the machine.
    """
    kept = (value for name, value in module.named_parameters() if positions or name != "pos_embed")
    arrays = (parameter.detach().contiguous().numpy() for parameter in kept)
    return xxh3_128(b"".join(sorted(xxh3_128(array.data).digest() for array in arrays))).hexdigest()
