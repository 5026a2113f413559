"""Images that take more than `read_image`, in a form that a worker can be sent."""

from functools import partial
from pathlib import Path
from typing import Any


class FileLoader(partial[Any]):
    """Loads an image from the file that is its first argument. Other files are given as `Path`s."""

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (self.func, Path(self.args[0]), *self.args[1:])
