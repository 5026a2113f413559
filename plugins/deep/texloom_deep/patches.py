"""The filter bank. torch is imported where it is used, so that listing plugins does not wait."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field

import texloom
from texloom_deep.descriptor import _require_picture

if TYPE_CHECKING:
    from texloom_deep.patch_network import PatchNetwork


class DeepPatches(texloom.FilterBank):
    """A pretrained network's features for each patch of an image, at the image's own scale.

    They are the last feature maps of each stride from 8 to 16 pixels: two stages of a ResNet, or a
    transformer's last block. The network sees overlapping squares on a fixed grid, so that tiles
    of a large image join exactly. Borders are mirrored, and masked pixels filled.

    Parameters
    ----------
    model
        "timm/NAME", as for the descriptor.
    size
        The side of the squares. It must be a multiple of the strides.
    """

    model: Annotated[str, Field(max_length=200)] = "timm/resnet18.a1_in1k"
    size: Annotated[int, Field(ge=96, le=1024)] = 336

    def check(self) -> None:
        from texloom_deep.zoo import full_name

        super().check()
        if not full_name(self.model).startswith("timm/"):
            raise texloom.ParameterError("patch features need one of timm's models", "model")

    def fit(self, images: Any, y: object = None) -> Self:
        """Also record the weights, since a hub's file may change."""
        vars(self).pop("checksum_", None)
        self.checksum_ = self.validated()._network().checksum
        return super().fit(images)

    def filter(self, image: texloom.Image) -> list[texloom.FeatureMaps]:
        network, core = self._network(), self.alignment
        (height, width, layers), context = image.pixels.shape, (self.size - core) // 2
        _require_picture(layers)
        planes = np.moveaxis(image.pixels, 2, 0)
        margins = [(0, 0), *((context, context + -length % core) for length in (height, width))]
        planes = np.pad(planes, margins, "symmetric")
        valid = None if image.valid is None else np.pad(image.valid, margins[1:], "symmetric")

        def square(y: int, x: int) -> list[Any]:
            part = np.s_[y : y + self.size, x : x + self.size]
            own = None if valid is None else valid[part]
            maps = network.maps(texloom.filters.fill(planes[:, *part], own, levels=8))
            kept = (slice(context // step, (context + core) // step) for step in network.steps)
            return [found[:, cells, cells] for found, cells in zip(maps, kept, strict=True)]

        rows = [[square(y, x) for x in range(0, width, core)] for y in range(0, height, core)]
        joined = []
        for index, step in enumerate(network.steps):
            whole = np.block([[maps[index] for maps in row] for row in rows])
            joined.append(
                texloom.FeatureMaps(whole[:, : -(-height // step), : -(-width // step)], step)
            )
        return joined

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        _require_picture(len(layers))
        network = self._network()
        stages = zip(network.steps, network.widths, strict=True)
        return [f"stride{step}_channel{k}" for step, width in stages for k in range(width)]

    @property
    def halo(self) -> int:
        """A square's context, from a pixel at its far side or one interpolated from beyond it."""
        return self.alignment + 3 * self._network().steps[-1]

    @property
    def alignment(self) -> int:
        """A square less its context, which is two of the coarsest patches on each side."""
        return self.size - 4 * self._network().steps[-1]

    def _network(self) -> "PatchNetwork":
        from texloom_deep.patch_network import load
        from texloom_deep.zoo import full_name

        network = load(full_name(self.model), self.size)
        if network.checksum != getattr(self, "checksum_", network.checksum):
            raise texloom.TexloomError(
                f"the weights of {self.model} here are not those that the bank was fitted with; "
                "train again, or bring the cache of weights that it used"
            )
        return network
