"""A network's inner feature maps, for one square at a time and on one thread."""

import functools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray
from xxhash import xxh3_128

from texloom import TexloomError
from texloom_deep import zoo
from texloom_deep.network import chosen_device
from texloom_deep.weights import first_line

Planes = NDArray[np.float32]

_FINEST, _COARSEST = 8, 16
_loading = threading.Lock()


class PatchNetwork:
    """`steps` are the strides of its maps, the finest first, and `widths` their channels."""

    def __init__(self, name: str, size: int, device: torch.device) -> None:
        self._pretrained, self._device = zoo.fetch(name, size), device
        weights = torch.nn.utils.parameters_to_vector(self._pretrained.module.parameters())
        self.checksum = xxh3_128(weights.detach().numpy().data).hexdigest()
        self._pretrained.module.eval().to(device)
        self._indices: list[int] | None = None
        try:
            every = self.maps(np.zeros((3, size, size), np.float32))
        except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise TexloomError(
                f"{name} gives no patch features with size={size} ({first_line(error)})"
            ) from error
        last = {size / maps.shape[2]: index for index, maps in enumerate(every)}
        chosen = {step: index for step, index in last.items() if _FINEST <= step <= _COARSEST}
        if not chosen or any(step % 1 or max(chosen) % step for step in chosen):
            raise TexloomError(
                f"with size={size}, {name} has no maps whose stride is a whole 8 to 16 pixels"
            )
        self.steps, self._indices = [int(step) for step in chosen], list(chosen.values())
        self.widths = [len(every[index]) for index in self._indices]

    def maps(self, planes: Planes) -> list[Planes]:
        """Of one or three planes of levels."""
        before = torch.get_num_threads()
        try:
            with ThreadPoolExecutor(1, "deep", torch.set_num_threads, (1,)) as pool:
                return pool.submit(self._forward, planes).result()
        finally:
            torch.set_num_threads(before)

    def _forward(self, planes: Planes) -> list[Planes]:
        pretrained = self._pretrained
        with torch.inference_mode():
            found = pretrained.module.forward_intermediates(  # type: ignore[operator]
                pretrained.normalised(torch.tensor(planes[None], device=self._device)),
                indices=self._indices,
                stop_early=True,
                intermediates_only=True,
            )
        return [maps[0].cpu().numpy() for maps in found]


def load(name: str, size: int) -> PatchNetwork:
    with _loading:
        return _kept(name, size, chosen_device())


_kept = functools.lru_cache(maxsize=2)(PatchNetwork)
