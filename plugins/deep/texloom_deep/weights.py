"""Where weights are kept, and how they get there. It needs no torch."""

import contextlib
import functools
from collections.abc import Iterator

import huggingface_hub
from huggingface_hub.errors import LocalEntryNotFoundError

from texloom import TexloomError


def hub_file(name: str, repository: str) -> str:
    """Left to itself, timm falls back on a pickle where a repository has no safetensors."""
    find = functools.partial(huggingface_hub.hf_hub_download, repository, "model.safetensors")
    try:
        return find(local_files_only=True)
    except LocalEntryNotFoundError:
        with downloading(name, huggingface_hub.constants.HF_HUB_CACHE):
            return find()


@contextlib.contextmanager
def downloading(name: str, cache: str, failure: type[Exception] = Exception) -> Iterator[None]:
    try:
        yield
    except failure as error:
        raise TexloomError(
            f"the weights of {name} are not in {cache}, and cannot be downloaded; check the "
            "network, or copy that folder from a machine that has used the model "
            f"({first_line(error)})"
        ) from error


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
