"""Paths as an index stores them: from its own folder, so that it can move with its images."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from texloom.search.database import Database

_WITNESSES = 20


@dataclass(frozen=True)
class Home:
    """The folder from which an index's paths start."""

    folder: str

    @classmethod
    def beside(cls, index: Path) -> Self:
        return cls(str(index.resolve().parent))

    @classmethod
    def of(cls, database: Database) -> Self:
        """The index's folder or, if it was moved without its images, the one that it was in."""
        here, before = cls.beside(database.file), cls(os.fsdecode(database.get("home")))
        if here == before:
            return here
        step = database.count("files") // _WITNESSES + 1
        keys = database.execute("SELECT path FROM files WHERE id % ? = 0", [step]).fetchall()
        return max(here, before, key=lambda home: sum(os.path.exists(home.path(*k)) for k in keys))  # noqa: PTH110

    def __bytes__(self) -> bytes:
        return os.fsencode(self.folder)

    def path(self, key: bytes) -> str:
        return os.path.normpath(os.path.join(self.folder, os.fsdecode(key)))  # noqa: PTH118

    def key(self, path: str) -> bytes:
        """Bytes, since a file's name need not be valid text. `path` is absolute."""
        if path.startswith(self.folder + os.sep):
            path = path[len(self.folder) + 1 :]
        elif os.path.splitdrive(path)[0] == os.path.splitdrive(self.folder)[0]:
            path = os.path.relpath(path, self.folder)
        return os.fsencode(path.replace(os.sep, "/"))


def settle(database: Database) -> Home:
    """Make the stored paths start from where the index now is, before any is added."""
    home, here = Home.of(database), Home.beside(database.file)
    if home != here:
        database.create_function("moved", 1, lambda key: key and here.key(home.path(key)))
        database.execute("UPDATE files SET path = moved(path), root = moved(root)")
        database.execute("UPDATE links SET source = moved(source)")
        database.execute("UPDATE links SET target = moved(target) WHERE kind = 'image'")
    database.put(home=bytes(here))
    return here


def absolute(path: str | os.PathLike[str]) -> str:
    """With the folder's links resolved and the file's own name kept."""
    return str(Path(path).parent.resolve() / Path(path).name)
