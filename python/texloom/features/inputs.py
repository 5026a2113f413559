"""From the folders, patterns and masks that a user names, to images."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from texloom._utils.arrays import Array
from texloom._utils.files import PathLike
from texloom.errors import ImageError, TexloomError
from texloom.features.collection import Collection
from texloom.images.find import find_image_names
from texloom.images.loaders import FileLoader
from texloom.images.names import Finder, find_masks
from texloom.images.sources import read_masked
from texloom.images.volume import Volume

Places = PathLike | Iterable[PathLike]
"""Folders, patterns and files."""

OnError = Callable[[ImageError], object] | None


@dataclass(frozen=True)
class Inputs:
    """Image files, each perhaps with a companion: its mask, or its label image."""

    files: list[str]
    companions: list[Path]

    @classmethod
    def find(
        cls, places: Places, companions: PathLike | None = None, on_error: OnError = None
    ) -> Self:
        """`companions` is a folder with a file for each image, or one file for all of them.

        It may lie among the images, and is not counted as one of them.
        """
        found = find_image_names(*listed_places(places))
        if companions is None:
            return cls(found, [])
        source = Path(companions)
        real = source.resolve()
        files = [file for file in found if not Path(file).resolve().is_relative_to(real)]
        if not files:
            raise TexloomError(f"{source} holds the images too; give it only what goes with them")
        if source.is_file():
            return cls(files, [source] * len(files))

        def skip(error: ImageError) -> None:
            (on_error or raise_error)(error)

        paired = find_masks(source, Finder(files), range(len(files)), skip)
        if not paired:
            raise TexloomError(f"no file in {source} has the name of an image, such as {files[0]}")
        return cls([files[index] for index in paired], list(paired.values()))

    @property
    def everything(self) -> list[PathLike]:
        """The files that an output must not replace."""
        return [*self.files, *self.companions]

    def images(
        self, on_error: OnError = None, read: Callable[[str, Path], Array | Volume] = read_masked
    ) -> Collection:
        """`read` reads an image with its companion, by default as a mask."""
        if not self.companions:
            return Collection(self.files, on_error=on_error)
        loaders = [
            FileLoader(read, *pair) for pair in zip(self.files, self.companions, strict=True)
        ]
        return Collection(loaders, names=self.files, on_error=on_error)


def listed_places(places: Places) -> list[PathLike]:
    return [places] if isinstance(places, str | os.PathLike) else list(places)


def raise_error(error: ImageError) -> None:
    """The `on_error` that skips nothing."""
    raise error
