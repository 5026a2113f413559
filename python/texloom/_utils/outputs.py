"""The one guard for outputs."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from texloom._utils.files import PathLike, require_file
from texloom._utils.kinds import Kind
from texloom.errors import TexloomError


def check_outputs(
    outputs: Iterable[tuple[PathLike | None, Kind]],
    inputs: Iterable[object] = (),
    *,
    force: bool = False,
) -> None:
    """Raise, before the work, unless all of these files can be written without loss.

    An output replaces only an empty file or an earlier output of its kind. With `force` it replaces
    any file but an input. Outputs that are None, and inputs that are not paths, are passed over.
    """
    named: dict[Path, Kind] = {}
    existing: dict[tuple[int, int], tuple[Path, Kind]] = {}
    for given, kind in outputs:
        if given is None:
            continue
        path = Path(given)
        if (real := path.resolve()) in named:
            raise TexloomError(
                f"{path} cannot hold both the {named[real].name} and the {kind.name}"
            )
        named[real] = kind
        if path.exists():
            require_file(path)
            existing[_identity(path)] = path, kind
    for source in inputs if existing else ():
        with suppress(OSError):
            if isinstance(source, str | os.PathLike) and (same := existing.get(_identity(source))):
                raise TexloomError(f"{same[0]} is also an input; choose another output")
    for path, kind in () if force else existing.values():
        if path.stat().st_size and not kind.matches(path):
            raise TexloomError(
                f"{path} exists, and is not a texloom {kind.name}; choose another name, or "
                "replace it with --force (force=True in Python)"
            )
    for folder in {path.parent for path in named}:
        _require_writable(folder)


def _identity(path: PathLike) -> tuple[int, int]:
    status = os.stat(path)  # noqa: PTH116 (a Path costs more)
    return status.st_dev, status.st_ino


def _require_writable(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir():
        raise TexloomError(f"{existing} is a file; name a folder for the results")
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise TexloomError(f"{existing}: {error.strerror}") from None
