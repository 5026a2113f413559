"""Generic links: authored once on a patch of texture, and followed from any similar patch.

A link keeps its patch's raw pixels and no vector. So it depends on neither its source image nor
the index's descriptor, and indexing has no reason ever to write to one.
"""

import datetime
import os
import re
import sqlite3
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from texloom import state
from texloom.arrays import Array
from texloom.errors import ImageError, TexloomError
from texloom.files import PathLike
from texloom.images.image_set import Source
from texloom.search.database import Damaged, Database, transaction
from texloom.search.locations import Home, absolute, settle
from texloom.search.metric import Vectors
from texloom.search.previews import preview
from texloom.search.regions import Box, Patch
from texloom.search.space import Space

Kind = Literal["image", "text", "url"]

MAX_PATCH_BYTES = 200_000_000
MAX_CHARACTERS = {"title": 500, "url": 8000, "text": 100_000}

_WEB_ADDRESS = re.compile(r"https?://[^\s/\\\x00-\x1f\x7f][^\s\x00-\x1f\x7f]*", re.IGNORECASE)
_SHOWN = "id, created, title, kind, target, source, x, y, width, height"
_INSERT = "INSERT INTO links VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"


@dataclass(frozen=True)
class Link:
    id: int
    created: str
    """In UTC, as ISO 8601."""
    title: str
    kind: Kind
    target: str
    """The text, the URL, or the path that the image had (empty if it had none)."""
    source: Path | None
    """The file that the patch was cut from, which need not exist any more."""
    box: Box | None


@dataclass(frozen=True)
class LinkMatch:
    link: Link
    distance: float
    similar: bool
    """Whether the two patches are about as close as two parts of one texture are."""


class Links:
    """An index's links, in the order of their making."""

    def __init__(self, file: Path, space_in: Callable[[Database], Space]) -> None:
        self._file, self._space_in = file, space_in
        self._described: tuple[Space | None, dict[Link, Vectors]] = None, {}

    def __len__(self) -> int:
        with transaction(self._file) as database:
            return database.count("links")

    def __iter__(self) -> Iterator[Link]:
        with transaction(self._file) as database:
            return iter(_all(database))

    def add(
        self,
        source: Source,
        *,
        box: str | Sequence[int] | None = None,
        text: str | None = None,
        url: str | None = None,
        image: Source | None = None,
        title: str = "",
    ) -> Link:
        """Link the texture of `source`, or of a rectangle of it, to a `text`, `url` or `image`.

        `source` need not be in the index. Of an `image`, the path and a preview are kept.
        """
        if sum(target is not None for target in (text, url, image)) != 1:
            raise TexloomError("a link leads to one thing: give a text, a URL or an image")
        title, picture = _checked("title", title.strip()), None
        if image is not None:
            kind, target, picture = "image", b"", preview(Patch.read(image).pixels)
        else:
            kind, words = ("text", text or "") if url is None else ("url", url.strip())
            target = _checked(kind, words).encode()
        patch = Patch.read(source, box)
        if patch.pixels.nbytes > MAX_PATCH_BYTES:
            raise TexloomError(
                f"a link keeps up to {MAX_PATCH_BYTES // 10**6} MB of pixels; give a smaller box"
            )
        with transaction(self._file) as database:
            self._space_in(database).vector_of(patch)
        created = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        with transaction(self._file, write=True) as database:
            home = settle(database)
            where = (_key(home, source), *(patch.box or [None] * 4))
            head = (created, title, kind, _key(home, image) or target)
            added = database.execute(_INSERT, (*head, *where, _pack(patch.pixels), picture))
            return _link(home, (added.lastrowid, *head, *where))

    def follow(
        self, image: Source, *, box: str | Sequence[int] | None = None, k: int | None = None
    ) -> list[LinkMatch]:
        """The links, or the first `k`, by how like an image or rectangle their patches are."""
        if k is not None and k < 1:
            raise TexloomError(f"k={k}: ask for 1 link or more")
        patch = Patch.read(image, box)
        with transaction(self._file) as database:
            space = self._space_in(database)
            query, vectors = space.vector_of(patch), self._vectors(database, space)
        if not vectors:
            return []
        distances = space.distances(query, np.array(list(vectors.values()))).tolist()
        found = [
            LinkMatch(link, distance, space.reach is None or distance <= space.reach)
            for link, distance in zip(vectors, distances, strict=True)
        ]
        return sorted(found, key=lambda match: match.distance)[:k]

    def remove(self, *ids: int) -> None:
        """Remove all these links or, if one does not exist, none."""
        with transaction(self._file, write=True) as database:
            for id in dict.fromkeys(ids):
                _column(database, id, "id")
                database.execute("DELETE FROM links WHERE id = ?", [id])

    def patch(self, id: int) -> Array:
        """The pixels on which a link was authored: height × width × bands, at their own depth."""
        with transaction(self._file) as database:
            return _patch(database, id)

    def picture(self, id: int) -> bytes:
        """A JPEG of the image that a link leads to, as it was when the link was made."""
        with transaction(self._file) as database:
            if (picture := _column(database, id, "picture")) is None:
                raise TexloomError(f"link {id} does not lead to an image")
            return picture

    def copy_from(self, other: PathLike) -> int:
        """Add the links of another index that this one lacks, and return how many.

        Only the other's links are read, so the rest of it may be damaged.
        """
        copied = 0
        with transaction(self._file, write=True) as ours, transaction(Path(other)) as theirs:
            home, known = settle(ours), _all(ours)
            for link in _all(theirs):
                patch, picture = (_column(theirs, link.id, name) for name in ("patch", "picture"))
                twins = (twin.id for twin in known if _likeness(twin) == _likeness(link))
                held = ([_column(ours, id, name) for name in ("patch", "picture")] for id in twins)
                if [patch, picture] not in held:
                    is_path = link.kind == "image" and link.target
                    target = _key(home, link.target) if is_path else link.target.encode()
                    where = (_key(home, link.source), *(link.box or [None] * 4))
                    head = (link.created, link.title, link.kind, target)
                    ours.execute(_INSERT, (*head, *where, patch, picture))
                    copied += 1
        return copied

    def _vectors(self, database: Database, space: Space) -> dict[Link, Vectors]:
        known = self._described[1] if self._described[0] is space else {}
        vectors = {}
        for link in _all(database):
            try:
                if link not in known:
                    known[link] = space.vector_of(Patch(_patch(database, link.id), "its patch"))
                vectors[link] = known[link]
            except ImageError as error:
                warnings.warn(
                    f"link {link.id} is kept, but cannot be followed: {error}", stacklevel=3
                )
        self._described = space, dict(vectors)
        return vectors


def is_web_address(url: str) -> bool:
    return bool(_WEB_ADDRESS.fullmatch(url))


def _checked(what: str, words: str) -> str:
    if len(words) > MAX_CHARACTERS[what]:
        raise TexloomError(f"a link's {what} may have {MAX_CHARACTERS[what]:,} characters at most")
    if re.search(r"[\ud800-\udfff]", words):
        raise TexloomError(f"the {what} is not valid Unicode")
    if what == "url" and not is_web_address(words):
        raise TexloomError(f"a URL starts with https:// or http:// and has no space: {words!r:.80}")
    if what == "text" and not words.strip():
        raise TexloomError("the text is empty")
    return words


def _key(home: Home, image: object) -> bytes | None:
    return home.key(absolute(image)) if isinstance(image, str | os.PathLike) else None


def _likeness(link: Link) -> tuple[object, ...]:
    """What a link and its copy share, wherever their indexes have been moved since."""
    return link.created, link.title, link.kind, link.kind == "image" or link.target


def _all(database: Database) -> list[Link]:
    try:
        home = Home.of(database)
    except (Damaged, sqlite3.DatabaseError):
        # Damage to another table must not keep anyone from their links.
        home = Home.beside(database.file)
    try:
        return [_link(home, row) for row in database.execute(f"SELECT {_SHOWN} FROM links")]
    except (AttributeError, TypeError) as error:
        raise Damaged(database.file, "a link cannot be read") from error


def _link(home: Home, row: Sequence[Any]) -> Link:
    id, created, title, kind, target, source, *box = row
    target = home.path(target) if kind == "image" and target else target.decode()
    where = None if box[0] is None else Box(*box)
    return Link(id, created, title, kind, target, source and Path(home.path(source)), where)


def _column(database: Database, id: int, name: str) -> Any:
    query = f"SELECT {name} FROM links WHERE id = ?"
    if not (0 < id < 1 << 63 and (row := database.execute(query, [id]).fetchone())):
        raise TexloomError(f"{database.file} has no link {id}")
    return row[0]


def _pack(pixels: Array) -> bytes:
    mask = np.ma.getmaskarray(pixels) if np.ma.is_masked(pixels) else None
    return state.to_bytes({"pixels": np.ascontiguousarray(np.ma.getdata(pixels)), "mask": mask})


def _patch(database: Database, id: int) -> Array:
    data = _column(database, id, "patch")
    try:
        tree = state.from_bytes(data, "it")
    except (TexloomError, TypeError):
        raise ImageError(f"the patch of link {id} is damaged") from None
    pixels, mask = tree["pixels"], tree["mask"]
    return pixels if mask is None else np.ma.MaskedArray(pixels, mask)
