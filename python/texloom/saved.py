"""The envelope of the files that hold fitted components: models and calibrations."""

import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import texloom
from texloom import state
from texloom.descriptors.base import Descriptor
from texloom.errors import TexloomError
from texloom.files import PathLike, atomic
from texloom.plugins import registry

T = TypeVar("T")

MAX_BYTES = 4 << 30
"""Of a file's members, unpacked."""


def write(path: PathLike, kind: str, version: int, content: Mapping[str, Any]) -> None:
    head = {"format": f"texloom {kind}", "version": version, "written_by": texloom.__version__}
    data = state.to_bytes({**head, **content})
    with atomic(path) as draft:
        draft.write_bytes(data)


def require_replaceable(path: PathLike, kind: str) -> None:
    """Raise if `path` holds anything but an earlier file of this kind.

    These files may have any name, so nothing else would keep a slip from destroying an image.
    """
    if not Path(path).is_file() or not Path(path).stat().st_size:
        return
    with suppress(zipfile.BadZipFile, zlib.error, KeyError), zipfile.ZipFile(path) as archive:
        if f'"texloom {kind}"'.encode() in archive.open("tree.json").read(100):
            return
    raise TexloomError(f"{path} exists, and is not a {kind}; choose another name, or delete it")


def read(path: PathLike, kind: str, newest: int, build: Callable[[dict[str, Any]], T]) -> T:
    """`build` of the content of a file of this kind, whose version is at most `newest`."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise TexloomError(f"it unpacks to over {MAX_BYTES >> 30} GB, the limit")
        tree = state.from_bytes(Path(path).read_bytes(), "it")
        if tree["format"] != f"texloom {kind}":
            raise TexloomError(f"it is a {tree['format']}, not a {kind}")
        if tree["version"] > newest:
            raise TexloomError(
                f"it has format {tree['version']}, from texloom {tree['written_by']}, and this is "
                f"{texloom.__version__}, which reads up to {newest}; upgrade texloom"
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
    if name not in (installed := registry.installed()).entries[kind]:
        raise TexloomError(
            f"it needs the {kind} {name!r}; install the plugin that provides it{installed.failures}"
        )
    return registry.create(kind, name, packed["parameters"])


def pack_descriptor(descriptor: Descriptor) -> dict[str, Any]:
    names = descriptor.get_feature_names_out().tolist()
    return {"descriptor": state.pack(descriptor), "features": names}


def unpack_descriptor(tree: Mapping[str, Any]) -> Descriptor:
    descriptor: Descriptor = create(tree["descriptor"]).set_state(tree["descriptor"]["state"])
    if descriptor.get_feature_names_out().tolist() != tree["features"]:
        raise TexloomError(
            f"the descriptor {tree['descriptor']['name']!r} no longer gives the features that it "
            "gave when the file was saved; install the version of that time, or start afresh"
        )
    return descriptor
