"""The images that the page may see. It names them by number, and never by path.

``file-N`` is an indexed file, ``upload-N`` an image that was dropped in, and ``patch-N`` the patch
of a link. No file's own bytes are ever sent: only a JPEG made from its decoded pixels.
"""

import functools
import os
import secrets
import shutil
import threading
from collections import deque
from collections.abc import Collection
from pathlib import Path
from typing import IO

from werkzeug.exceptions import NotFound

from texloom._utils.arrays import Array
from texloom.errors import ImageError
from texloom.images.boxes import Box
from texloom.images.formats import SUFFIXES
from texloom.images.read import read_image
from texloom.images.thumbnail import preview
from texloom.search.changes import stamp_of
from texloom.search.database import transaction
from texloom.search.index import Index
from texloom.search.server.uploads import require_small

_UPLOADS_KEPT = 16
_THUMBNAILS_KEPT = 2000
THUMBNAIL_SIDE = 320


class Gallery:
    def __init__(self, index: Index, uploads: Path) -> None:
        self._index, self._folder = index, uploads
        self._uploads: deque[tuple[str, Path]] = deque()
        self._listed: tuple[str | None, dict[int, str], int] = None, {}, 0
        self._lock = threading.Lock()
        # One large image at a time, and the tiles of one are decoded once.
        self._decoding = threading.Lock()
        self._decoded = functools.lru_cache(2)(lambda path, stamp: read_image(path))
        self._thumbnail = functools.lru_cache(_THUMBNAILS_KEPT)(self._draw)

    def files(self) -> dict[int, str]:
        """`Index.files`, read again only if the index has changed."""
        with transaction(self._index.path) as database:
            revision = database.get("revision")
        with self._lock:
            if self._listed[0] != revision:
                files = self._index.files()
                self._listed = revision, files, _shared_folder_length(files.values())
            return self._listed[1]

    def name(self, path: str) -> str:
        """An indexed path, less the folder that all of them share."""
        return path[self._listed[2] :]

    def path(self, image: str) -> str | None:
        """Of an indexed file; `None` for an image of another kind."""
        kind, number = _parsed(image)
        if kind == "file" and (path := self.files().get(number)):
            return path
        if kind == "file":
            raise NotFound("that image is no longer in the index")
        return None

    def pixels(self, image: str) -> Array:
        kind, number = _parsed(image)
        if kind == "patch":
            return self._index.links.patch(number)
        with self._lock:
            uploaded = dict(self._uploads).get(image)
        if not (path := uploaded or self.path(image)):
            raise NotFound("that image is no longer here; drop it in again")
        with self._decoding:
            return self._decoded(path, stamp_of(str(path)))

    def picture(self, image: str, box: Box | None, side: int) -> bytes:
        draw = self._thumbnail if side <= THUMBNAIL_SIDE else self._draw
        path = self.path(image)
        return draw(image, box, side, path and (path, stamp_of(path)))

    def upload(self, stream: IO[bytes], name: str) -> str:
        """Keep an image for a while. Of its `name`, only a known suffix reaches the disk."""
        image, suffix = f"upload-{secrets.randbelow(10**18)}", Path(name).suffix.lower()
        path = self._folder / (image + (suffix if suffix in SUFFIXES else ""))
        try:
            with path.open("wb") as file:
                shutil.copyfileobj(stream, file)
            with self._decoding:
                require_small(path)
                self._decoded(path, stamp_of(str(path)))
        except BaseException as error:
            path.unlink(missing_ok=True)
            if isinstance(error, ImageError):
                raise ImageError(error.reason, name) from None
            raise
        with self._lock:
            self._uploads.append((image, path))
            if len(self._uploads) > _UPLOADS_KEPT:
                self._uploads.popleft()[1].unlink()
        return image

    def _draw(self, image: str, box: Box | None, side: int, version: object) -> bytes:
        pixels = self.pixels(image)
        return preview(pixels if box is None else box.cut(pixels), side)


def _shared_folder_length(paths: Collection[str]) -> int:
    """`os.path.commonpath` would raise for paths on two drives."""
    first, last = min(paths, default=""), max(paths, default="")
    same = next(
        (i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first)
    )
    return first.rfind(os.sep, 0, same) + 1


def _parsed(image: str) -> tuple[str, int]:
    kind, _, number = image.partition("-")
    if kind not in ("file", "upload", "patch") or not number.isdecimal() or len(number) > 18:
        raise NotFound("there is no such image")
    return kind, int(number)
