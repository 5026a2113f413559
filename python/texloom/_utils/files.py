"""Writing outputs so that a failure loses nothing, and users' text stays text."""

import csv
import importlib.util
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from texloom.errors import TexloomError

PathLike = str | os.PathLike[str]

_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?$)\s*[=+@-]|[\t\r]")


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path beside `path`, which replaces it only if the block ends well."""
    path = Path(path).resolve()
    if path.exists() and not path.is_file():
        raise TexloomError(f"{path} is not a regular file; name a file to write")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        draft.touch(exist_ok=False)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        if error.filename in (None, str(draft), draft) and error.errno:
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


def refuse_overwriting(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Raise if `output` is one of `inputs`, under any name."""
    if not Path(output).exists():
        return
    target = Path(output).stat()
    for path in inputs:
        with suppress(OSError):
            if os.path.samestat(os.stat(path), target):  # noqa: PTH116 (a Path costs more)
                raise TexloomError(f"{output} is also an input; choose another output")


def require_parquet(path: PathLike) -> None:
    """pyarrow is installed with texloom wherever it has a wheel, which Windows on ARM lacks."""
    if not importlib.util.find_spec("pyarrow"):
        raise TexloomError(f"{path}: Parquet needs pyarrow, which is not installed; use .csv")


def as_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def write_csv(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a UTF-8 table atomically, a row at a time."""
    with (
        atomic(path) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(as_text, header))
        writer.writerows([as_text(c) if isinstance(c, str) else c for c in row] for row in rows)
