"""The files that hold fitted components, as JSON plus arrays.

Loading never unpickles, and never imports a module that the file names: a component is looked up by
name among the installed plugins.
"""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from texloom._core import __version__
from texloom._utils import kinds
from texloom._utils.files import PathLike, atomic
from texloom._utils.outputs import check_outputs
from texloom.base.component import Component
from texloom.descriptors.base import Descriptor
from texloom.errors import TexloomError
from texloom.features import Extractor
from texloom.plugins import registry
from texloom.plugins.resolve import parameters

T = TypeVar("T")

CALIBRATION_VERSION = 2

MAX_BYTES = 4 << 30
"""Of a file's members, unpacked."""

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


def write(
    path: PathLike, kind: str, version: int, content: Mapping[str, Any], *, force: bool = False
) -> None:
    """Write a file of this kind. Unless `force`, it replaces no file of another."""
    check_outputs([(path, kinds.stored(kind))], force=force)
    head = {"format": f"texloom {kind}", "version": version, "written_by": __version__}
    data = to_bytes({**head, **content})
    with atomic(path) as draft:
        draft.write_bytes(data)


def read(path: PathLike, kind: str, newest: int, build: Callable[[dict[str, Any]], T]) -> T:
    """`build` of the content of a file of this kind, whose version is at most `newest`."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise TexloomError(f"it unpacks to over {MAX_BYTES >> 30} GB, the limit")
        tree = from_bytes(Path(path).read_bytes(), "it")
        if tree["format"] != f"texloom {kind}":
            raise TexloomError(f"it is a {tree['format']}, not a {kind}")
        if tree["version"] > newest:
            raise TexloomError(
                f"it has format {tree['version']}, from texloom {tree['written_by']}, and this is "
                f"{__version__}, which reads up to {newest}; upgrade texloom"
            )
        return build(tree)
    except TexloomError as error:
        raise TexloomError(f"{path}: {error}") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise TexloomError(f"{path}: {error.strerror}") from None
    # The content goes to zipfile, numpy and plugins, each with exceptions of its own.
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
        raise TexloomError(f"{path} is damaged, or is not a texloom {kind} ({reason})") from error


def create(packed: Mapping[str, Any]) -> Any:
    """A packed component without its state, or a message that says what to install."""
    kind, name = packed["kind"], packed["name"]
    if not registry.is_installed(kind, name):
        failures = registry.installed().failures
        raise TexloomError(
            f"it needs the {kind} {name!r}; install the plugin that provides it{failures}"
        )
    return registry.create(kind, name, packed["parameters"])


def pack_descriptor(descriptor: Descriptor) -> dict[str, Any]:
    names = descriptor.get_feature_names_out().tolist()
    return {"descriptor": pack(descriptor), "features": names}


def unpack_descriptor(tree: Mapping[str, Any]) -> Descriptor:
    descriptor: Descriptor = create(tree["descriptor"]).set_state(tree["descriptor"]["state"])
    if descriptor.get_feature_names_out().tolist() != tree["features"]:
        raise TexloomError(
            f"the descriptor {tree['descriptor']['name']!r} no longer gives the features that it "
            "gave when the file was saved; install the version of that time, or start afresh"
        )
    return descriptor


def save_calibration(descriptor: Descriptor, path: PathLike, *, force: bool = False) -> None:
    """Save a fitted descriptor: its name, its parameters and what it learned.

    Parameters
    ----------
    descriptor : Descriptor
        A fitted descriptor, such as a table's.
    path : path
        The file to write.
    force : bool, default False
        Replace the file even if it is not an earlier calibration.

    Examples
    --------
    >>> glcm = texloom.descriptor("glcm").fit([texloom.synthetic.texture("bark")])
    >>> texloom.tables.save_calibration(glcm, "glcm.calibration")
    """
    write(
        path,
        "calibration",
        CALIBRATION_VERSION,
        pack_descriptor(Extractor.of(descriptor).descriptor),
        force=force,
    )


def load_calibration(path: PathLike) -> Descriptor:
    """Load a fitted descriptor, to make a table that can be compared with an earlier one.

    Parameters
    ----------
    path : path
        A file from `save_calibration` or ``texloom extract --save-calibration``.

    Returns
    -------
    Descriptor
        Fitted as it was saved.

    Examples
    --------
    >>> glcm = texloom.descriptor("glcm", levels=4).fit([texloom.synthetic.texture("bark")])
    >>> texloom.tables.save_calibration(glcm, "glcm.calibration")
    >>> texloom.tables.load_calibration("glcm.calibration").levels
    4
    """
    return read(path, "calibration", CALIBRATION_VERSION, unpack_descriptor)
