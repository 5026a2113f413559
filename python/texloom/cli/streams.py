"""``--stream``: paths come on standard input, and each gets a line of JSON."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from texloom.errors import TexloomError


def check_stream(stream: bool, paths: Sequence[Path], output: Path | None) -> None:
    if stream and (paths or output):
        raise TexloomError(
            "--stream reads standard input and writes standard output; name no files"
        )
    if not (stream or paths):
        raise TexloomError("name the images, or give --stream")


def paths_from_stdin() -> Iterator[str]:
    """Each as soon as its line ends."""
    lines = (os.fsdecode(raw).rstrip("\r\n").removeprefix("\ufeff") for raw in sys.stdin.buffer)
    return filter(str.strip, lines)
