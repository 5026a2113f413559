"""Saving fitted components as JSON plus arrays. Loading never unpickles, and never imports a
module that the file names: a component is looked up by name among the installed plugins."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from texloom.component import Component
from texloom.errors import TexloomError
from texloom.plugins import registry

_TREE = "tree.json"
_ARRAY = "$array"


def pack(component: Component) -> dict[str, Any]:
    """A registered component, fitted or not, as a tree of JSON values and arrays."""
    kind, name = registry.identify(type(component))
    state = component.get_state()
    return {"kind": kind, "name": name, "parameters": parameters(component), "state": state}


def unpack(packed: Mapping[str, Any]) -> Any:
    """The component that `pack` was given."""
    component = registry.create(packed["kind"], packed["name"], packed["parameters"])
    return component.set_state(packed["state"])


def parameters(component: Component) -> dict[str, Any]:
    """The parameters that decide a component's results, as a spec would write them."""

    def written(value: object) -> object:
        if isinstance(value, Component):
            return {registry.identify(type(value))[1]: parameters(value)}
        return [written(item) for item in value] if isinstance(value, list | tuple) else value

    values = component.validated().get_params(deep=False)
    return {name: written(value) for name, value in values.items() if name != "n_jobs"}


def to_bytes(tree: object) -> bytes:
    """A ZIP archive of ``tree.json``, in which ``{"$array": NAME}`` stands for a ``.npy`` member.

    Equal trees give equal bytes.
    """
    members: dict[str, bytes] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise TexloomError(
                f"only JSON values and plain arrays can be saved, not {value!r:.80}; "
                "a component's attributes that end in _ must hold nothing else"
            )
        name, array = f"{len(members)}.npy", io.BytesIO()
        np.save(array, value, allow_pickle=False)
        members[name] = array.getvalue()
        return {_ARRAY: name}

    text = json.dumps(tree, default=set_aside, indent=1)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in {_TREE: text.encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def from_bytes(data: bytes, source: str) -> Any:
    """The tree that `to_bytes` was given. `source` names the data in an error."""

    def restore(node: dict[str, Any]) -> object:
        if node.keys() != {_ARRAY}:
            return node
        return np.load(io.BytesIO(archive.read(node[_ARRAY])), allow_pickle=False)

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return json.loads(archive.read(_TREE), object_hook=restore)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
        raise TexloomError(f"{source} is damaged, or was not made by texloom ({error})") from None
