"""Writing outputs so that a failure loses nothing, and users' text stays text."""

import csv
import importlib.util
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path, PurePath
from urllib.parse import quote

from texloom.errors import TexloomError

PathLike = str | os.PathLike[str]

_current: ContextVar["OutputSet | None"] = ContextVar("outputs", default=None)

_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?$)\s*[=+@-]|[\t\r]")


class OutputSet:
    """Finished drafts, which take their names together. `together` makes one."""

    def __init__(self) -> None:
        self._changes: list[tuple[Path, Path | None]] = []

    @contextmanager
    def draft(self, path: PathLike) -> Iterator[Path]:
        """`atomic`, for a thread other than the one that opened the set."""
        path = Path(path).resolve()
        earlier = require_file(path).stat() if path.exists() else None
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = _hidden(path, "partial")
        try:
            draft.touch(0o600 if earlier else 0o666, exist_ok=False)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if earlier:
                _keep_permissions(earlier, draft)
        except BaseException as error:
            with suppress(OSError):
                draft.unlink()
            ours = isinstance(error, OSError) and error.filename in (None, str(draft), draft)
            if isinstance(error, OSError) and ours and error.errno:
                raise OSError(error.errno, error.strerror, str(path)) from error
            raise
        self._changes.append((path, draft))

    def remove(self, path: PathLike) -> None:
        """Delete a file of the earlier set, if there is one, when this set takes its place."""
        self._changes.append((Path(path), None))

    def _commit(self) -> None:
        """The earlier files are kept aside until the last step, so that all can be put back."""
        done: list[tuple[Path, Path | None]] = []
        try:
            for count, (path, draft) in enumerate(self._changes, 1):
                if draft is None or count < len(self._changes):
                    aside = _hidden(path, "earlier") if path.is_file() else None
                    if aside:
                        path.replace(aside)
                    done.append((path, aside))
                if draft:
                    draft.replace(path)
        except BaseException:
            for path, aside in reversed(done):
                with suppress(OSError):
                    aside.replace(path) if aside else path.unlink()
            raise
        for _, aside in done:
            if aside:
                aside.unlink(missing_ok=True)

    def _discard(self) -> None:
        for _, draft in self._changes:
            if draft:
                draft.unlink(missing_ok=True)


@contextmanager
def together() -> Iterator[OutputSet]:
    """All that the block writes through `atomic` appears when it ends well, or none of it does.

    A set that is opened inside another is a part of it.
    """
    outer, outputs = _current.get(), OutputSet()
    token = _current.set(outputs)
    try:
        yield outputs
        if outer:
            outer._changes += outputs._changes
        else:
            outputs._commit()
    except BaseException:
        outputs._discard()
        raise
    finally:
        _current.reset(token)


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path beside `path`, which replaces it only if the block ends well.

    The file keeps the permissions that it had. Inside `together`, it waits for the others.
    """
    if outer := _current.get():
        with outer.draft(path) as draft:
            yield draft
        return
    alone = OutputSet()
    try:
        with alone.draft(path) as draft:
            yield draft
        alone._commit()
    finally:
        alone._discard()


def require_file(path: Path) -> Path:
    if not path.is_file():
        raise TexloomError(f"{path} is not a regular file; name a file to write")
    return path


def sqlite_uri(path: PurePath, query: str) -> str:
    """For an absolute path. `Path.as_uri` names a network drive as a host, which SQLite refuses."""
    text = path.as_posix()
    return f"file://{'' if text.startswith('/') else '/'}{quote(os.fsencode(text), '/:')}?{query}"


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


def _hidden(path: Path, ending: str) -> Path:
    return path.with_name(f".{path.name[:50]}.{os.urandom(4).hex()}.{ending}")


def _keep_permissions(earlier: os.stat_result, draft: Path) -> None:
    mode = stat.S_IMODE(earlier.st_mode)
    if draft.stat().st_gid != earlier.st_gid:
        try:
            os.chown(draft, -1, earlier.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG  # Those rights were given to another group.
    with suppress(PermissionError):  # Some shared drives have no modes.
        draft.chmod(mode)
