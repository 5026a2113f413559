"""Pretrained networks by name.

A name may come from a stranger's model file. So it only ever selects from the lists that are built
into timm and torchvision, and never reaches their loaders as a path, an address or a repository.
"""

import contextlib
import difflib
import functools
import os
import sys
from collections.abc import Callable, Iterator, Sequence

import huggingface_hub
import timm
import torch
import torchvision
from PIL.Image import Resampling
from timm.models import VisionTransformer

from texloom import ParameterError, TexloomError
from texloom_deep.weights import downloading, first_line, hub_file

_WEIGHTS_ONLY = "TORCH_FORCE_WEIGHTS_ONLY_LOAD"


class Pretrained(torch.nn.Module):
    """From images of levels, each as three planes, to their rows.

    `pooled` takes the images normalised.
    """

    def __init__(
        self,
        module: torch.nn.Module,
        pooled: Callable[[torch.Tensor], torch.Tensor],
        mean: Sequence[float],
        std: Sequence[float],
        resampling: Resampling,
    ) -> None:
        super().__init__()
        self.module, self.pooled = module, pooled
        self.mean, self.std, self.resampling = mean, std, resampling

    def normalised(self, levels: torch.Tensor) -> torch.Tensor:
        inputs = levels / 255
        mean, std = inputs.new_tensor([self.mean, self.std])[..., None, None]
        return (inputs - mean) / std

    def forward(self, levels: torch.Tensor) -> torch.Tensor:
        return self.pooled(self.normalised(levels))


def full_name(name: str) -> str:
    """The name with its weights spelt out."""
    names = _full_names()
    if name in names:
        return names[name]
    folded = {known.lower(): known for known in names}
    wanted = name.lower() if "/" in name else f"timm/{name.lower()}"
    nearest = difflib.get_close_matches(wanted, folded, n=1, cutoff=0.8)
    hint = f"did you mean {folded[nearest[0]]!r}? " if nearest else ""
    raise ParameterError(
        f"unknown model {name!r}; {hint}A model is timm/NAME, from timm.list_pretrained() and with "
        "weights on the Hugging Face Hub, or torchvision/NAME, one of its image classifiers",
        "model",
    )


def fetch(name: str, size: int, blocks: Sequence[int] = ()) -> Pretrained:
    """Build a network with its weights, which are downloaded unless its library has them."""
    library, _, own_name = full_name(name).partition("/")
    try:
        whole = _from_timm(own_name, size) if library == "timm" else _from_torchvision(own_name)
        return _stopping_early(whole, name, blocks) if blocks else whole
    except TexloomError:
        raise
    # torch, safetensors and every architecture have exceptions of their own.
    except Exception as error:
        raise TexloomError(
            f"{name} cannot be loaded with size={size} ({first_line(error)}){size_hint(name, size)}"
            f"; if its weights are damaged, delete them from {_cache_of(library)}"
        ) from error


def size_hint(name: str, size: int) -> str:
    """Some architectures take no size but the one that they were trained at."""
    library, _, own_name = full_name(name).partition("/")
    if library == "timm":
        trained = timm.get_pretrained_cfg(own_name).input_size[-1]
    else:
        trained = _torchvision_weights(own_name).transforms().crop_size[0]
    return "" if size == trained else f"; try size={trained}, which it was trained at"


@functools.cache
def _full_names() -> dict[str, str]:
    names = {}
    for name in {*timm.list_pretrained(), *timm.list_models()}:
        config = timm.get_pretrained_cfg(name)
        if config and config.hf_hub_id:
            names[f"timm/{name}"] = f"timm/{name.partition('.')[0]}.{config.tag}"
    for name in torchvision.models.list_models(torchvision.models):
        choices = torchvision.models.get_model_weights(name)
        names[f"torchvision/{name}"] = f"torchvision/{name}.{choices.DEFAULT.name}"
        for weights in choices:
            full = f"torchvision/{name}.{weights.name}"
            names[full] = full
    return names


def _from_timm(name: str, size: int) -> Pretrained:
    config = timm.get_pretrained_cfg(name)
    file = hub_file(f"timm/{name}", config.hf_hub_id)
    module = timm.create_model(
        name,
        pretrained=True,
        pretrained_cfg_overlay={"file": file, "custom_load": False},
        **({"img_size": size} if config.fixed_input_size else {}),
    )

    def pooled(images: torch.Tensor) -> torch.Tensor:
        last = module.forward_features(images)
        if not isinstance(last, torch.Tensor) or last.ndim != 4:
            return module.forward_head(last, pre_logits=True)
        channels_last = getattr(module, "output_fmt", "NCHW") == "NHWC"
        return last.mean((1, 2) if channels_last else (2, 3))

    resampling = Resampling[config.interpolation.upper()]
    return Pretrained(module, pooled, config.mean, config.std, resampling)


def _stopping_early(whole: Pretrained, name: str, blocks: Sequence[int]) -> Pretrained:
    """With the mean of the normalised patch tokens after each of these blocks."""
    module = whole.module
    if not isinstance(module, VisionTransformer):
        raise ParameterError(f"blocks are for timm's vision transformers, not {name}", "blocks")
    if max(blocks) > len(module.blocks):
        raise ParameterError(f"blocks: {name} has only {len(module.blocks)}", "blocks")
    indices = [block - 1 for block in blocks]
    module.blocks = module.blocks[: max(blocks)]

    def pooled(images: torch.Tensor) -> torch.Tensor:
        tokens = module.forward_intermediates(
            images, indices, norm=True, output_fmt="NLC", intermediates_only=True
        )
        return torch.cat([each.mean(1) for each in tokens], 1)

    whole.pooled = pooled
    return whole


def _torchvision_weights(name: str) -> torchvision.models.WeightsEnum:
    architecture, _, tag = name.partition(".")
    return torchvision.models.get_model_weights(architecture)[tag]


def _from_torchvision(name: str) -> Pretrained:
    weights = _torchvision_weights(name)
    # torch announces a download on standard output, which is for results.
    quiet = contextlib.redirect_stdout(sys.stderr)
    with quiet, _tensors_only(), downloading(f"torchvision/{name}", torch.hub.get_dir(), OSError):
        module = torchvision.models.get_model(name.partition(".")[0], weights=weights)
    # Each architecture pools in `avgpool`, in its head, or just before its head.
    if hasattr(module, "avgpool"):
        module.avgpool = torch.nn.AdaptiveAvgPool2d(1)
    head = next(part for part in ("classifier", "fc", "heads", "head") if hasattr(module, part))
    setattr(module, head, _Average())
    transform = weights.transforms()
    resampling = Resampling[transform.interpolation.name]
    return Pretrained(module, module, transform.mean, transform.std, resampling)


class _Average(torch.nn.Module):
    def forward(self, last: torch.Tensor) -> torch.Tensor:
        return last.mean((2, 3)) if last.ndim == 4 else last


@contextlib.contextmanager
def _tensors_only() -> Iterator[None]:
    """torchvision unpickles its checkpoints without restriction, and has no argument against it."""
    before = os.environ.get(_WEIGHTS_ONLY)
    os.environ[_WEIGHTS_ONLY] = "1"
    try:
        yield
    finally:
        if before is None:
            del os.environ[_WEIGHTS_ONLY]
        else:
            os.environ[_WEIGHTS_ONLY] = before


def _cache_of(library: str) -> str:
    return huggingface_hub.constants.HF_HUB_CACHE if library == "timm" else torch.hub.get_dir()
