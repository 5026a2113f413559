"""The descriptor. torch is imported where it is used, so that listing plugins does not wait."""

from collections.abc import Iterable, Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

import texloom
from texloom.base.component import Several
from texloom_deep import running
from texloom_deep.running import DEFAULT_MODEL

_DEFAULT_MODELS_SIZE, _DEFAULT_MODELS_BLOCKS, _USUAL_SIZE = 168, (4, 8), 224


class Deep(texloom.Descriptor):
    """A pretrained network's feature maps, each averaged over the image.

    The whole image is resized to `size` × `size`, without cropping, and normalised; the filter,
    means and deviations are those that come with the weights. The default is DINOv2-small, whose
    patch tokens are averaged after its 4th and 8th blocks: those tell textures apart better than
    the last, which know objects, and the rest need not run.

    With any other network a feature is the mean of one of the last feature maps, and a transformer
    that ends in tokens pools them as it was trained to. These are the convolutional baselines of
    Scabini et al., who state the size and the pooling; the filter and the normalisation are
    inferred.

    A grey image is repeated as red, green and blue. Other numbers of bands, and masks, are refused.
    Borders are padded as the network pads them, so even a flat image has varied features.

    Weights are downloaded on first use. A fitted descriptor holds their name and checksum, not the
    weights, and refuses to go on with others. It runs on a GPU if torch finds one, unless the
    environment variable ``TEXLOOM_DEEP_DEVICE`` names a device, such as ``cpu`` or ``cuda:1``.
    The last digits of float32 differ between devices and builds of the libraries.

    Parameters
    ----------
    model
        "timm/NAME" for a name in ``timm.list_pretrained()``, or "torchvision/NAME.WEIGHTS" for one
        of torchvision's image classifiers. Without the part after the dot, the library's default
        weights. Paths, addresses and other repositories are refused.
    size
        The side to which images are resized. "auto" is 168 for the default model, and else 224.
    blocks
        The blocks of one of timm's vision transformers, counted from 1, after which patch tokens
        are averaged. "last" is the network's own pooled output. "auto" is 4 and 8 for the default
        model, and else "last".
    precision
        "int8" rounds the weights and inputs of the default model's linear layers. It is faster,
        classifies as well, and always runs on the processor. But its features differ between
        machines by a few per cent, so a close call may go the other way.
    """

    model: Annotated[str, Field(max_length=200)] = DEFAULT_MODEL
    size: Literal["auto"] | Annotated[int, Field(ge=32, le=1024)] = "auto"
    blocks: Literal["auto", "last"] | Several[Annotated[int, Field(ge=1, le=64)]] = "auto"
    precision: running.Precision = "float32"

    is_general_purpose: ClassVar[bool] = True
    usual_ridge: ClassVar[float] = 0.2

    @property
    def needs_fit(self) -> bool:
        return False

    def check(self) -> None:
        super().check()
        if running.full_name(self.model) != DEFAULT_MODEL and self.precision == "int8":
            raise texloom.ParameterError(
                f"precision: int8 is for the default model, not {self.model}", "precision"
            )

    def calibrate(self, batches: Iterable[list[texloom.Stack]]) -> None:
        """Record the weights, since a library's default may change, and so may a hub's file."""
        self.model_ = running.full_name(self.model)
        self.blocks_: list[int] = [] if isinstance(self.blocks, str) else sorted(self.blocks)
        if self.blocks == "auto" and self.model_ == DEFAULT_MODEL:
            self.blocks_ = list(_DEFAULT_MODELS_BLOCKS)
        self.checksum_ = self._load().checksum

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        _require_picture(len(layers))
        return [f"channel{channel}" for channel in range(self._network().width)]

    def measure(self, image: texloom.Image) -> NDArray[np.float64]:
        return self._rows([image])[0]

    def measure_all(self, stacks: Sequence[texloom.Stack]) -> NDArray[np.float64]:
        return self._rows([image for stack in stacks for image in stack])

    def _rows(self, images: Sequence[texloom.Image]) -> NDArray[np.float64]:
        _require_picture(images[0].pixels.shape[2])
        return self._network().features([image.pixels for image in images], self.threads)

    def _load(self) -> running.Runner:
        usual = _DEFAULT_MODELS_SIZE if self.model_ == DEFAULT_MODEL else _USUAL_SIZE
        # A stored descriptor without `blocks_` pools the last.
        blocks = tuple(getattr(self, "blocks_", ()))
        size = usual if self.size == "auto" else self.size
        return running.load(self.model_, size, blocks, self.precision)

    def _network(self) -> running.Runner:
        network = self._load()
        if network.checksum != self.checksum_:
            raise texloom.TexloomError(
                f"the weights of {self.model_} here are not those that the descriptor was fitted "
                "with; train or index again, or bring the cache of weights that it used"
            )
        return network


def _require_picture(layers: int) -> None:
    if layers not in (1, 3):
        raise texloom.TexloomError(
            f"deep takes one band or three, and the images have {layers}; choose them with `bands`"
        )
