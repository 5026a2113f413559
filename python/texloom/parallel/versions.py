"""The check that a worker has what the client has, without which the numbers could differ."""

import functools
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Any

import texloom

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pillow")


@functools.cache
def others() -> dict[str, str]:
    """The versions that matter beside texloom's own."""
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"Python": python} | {name: metadata.version(name) for name in _LIBRARIES}


def guarded(name: str | None) -> Callable[..., Any]:
    """Calls a function of `worker`, or else returns a text that says what the worker lacks.

    It is pickled whole and refers to nothing of texloom's, so it runs on a worker that has
    another version or none, and passes through a scheduler that has none.
    """
    wanted = {"texloom": texloom.__version__} | others()

    def call(*arguments: Any) -> Any:
        from importlib import import_module

        try:
            found = {"texloom": import_module("texloom").__version__}
            if found["texloom"] == wanted["texloom"]:
                found |= import_module("texloom.parallel.versions").others()
        except (ImportError, AttributeError) as error:
            needed = f"texloom {wanted['texloom']} with its dask extra"
            return f"cannot import texloom ({error}); install {needed} there"
        for package, version in found.items():
            if version != wanted[package]:
                fault = f"has {package} {version}, and this machine has {wanted[package]}"
                return f"{fault}; install the same on both, and restart the worker"
        return name and getattr(import_module("texloom.parallel.worker"), name)(*arguments)

    return call
