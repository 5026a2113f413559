"""Messages and progress, on standard error."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from texloom._utils.progress import Progress, silent
from texloom.errors import ImageError


def printable(text: str) -> str:
    """Escape control characters, so that a file's name cannot drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda c: repr(c[0])[1:-1], text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar that follows the work's stages, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)

        def show(stage: str, done: int, total: int) -> None:
            if printable(stage) != bar.tasks[0].description:
                bar.reset(task, description=printable(stage))
            bar.update(task, completed=done, total=total)

        yield show


class Skips:
    """An `on_error` that names each skipped input, and then sets the exit status."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, error: ImageError) -> None:
        self.count += 1
        say(f"skipped {error}")

    def exit(self) -> None:
        sys.exit(1 if self.count else 0)
