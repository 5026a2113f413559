"""Generic links: authored once on a patch of texture, and followed from any similar patch.

A link keeps its patch's raw pixels and no vector. So it depends on neither its source image nor
the index's descriptor, and indexing changes nothing of it but the paths of files that have moved.
"""

from __future__ import annotations

import datetime
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from texloom._utils.arrays import Array
from texloom.errors import ImageError, TexloomError
from texloom.evaluation.learned_metric import Vectors
from texloom.images.file_info import PLAIN, tagged
from texloom.images.image_set import Source
from texloom.images.stack import Stack
from texloom.search import link_table
from texloom.search.database import Database, transaction
from texloom.search.link_table import Kind, Link
from texloom.search.locations import absolute, settle
from texloom.search.patches import Patch
from texloom.search.space import Space

MAX_PATCH_BYTES = 200_000_000
MAX_CHARACTERS = {"title": 500, "url": 8000, "text": 100_000}

_WEB_ADDRESS = re.compile(r"https?://[^\s/\\\x00-\x1f\x7f][^\s\x00-\x1f\x7f]*", re.IGNORECASE)


@dataclass(frozen=True)
class LinkMatch:
    """A link that `Links.follow` found, with the distance from the query to its texture.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> links = texloom.build_index("new", "new.index", "lbp").links
    >>> link = links.add("new/bark.png", text="Oak")
    >>> links.follow("new/bark.png")[0].similar
    True
    """

    link: Link
    distance: float
    similar: bool
    """Whether the two patches are about as close as two parts of one texture are."""


class Links:
    """An index's links, oldest first. Get them from `Index.links`.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> links = texloom.build_index("new", "new.index", "lbp").links
    >>> link = links.add("new/bark.png", url="https://example.org/oak", title="Oak")
    >>> [match.link.title for match in links.follow("photos/bark/bark_0.png")]
    ['Oak']
    >>> links.remove(link.id)
    """

    def __init__(self, file: Path, space_in: Callable[[Database], Space]) -> None:
        self._file, self._space_in = file, space_in
        self._described: tuple[Space | None, dict[Link, Vectors]] = None, {}

    def __len__(self) -> int:
        with transaction(self._file) as database:
            return database.count("links")

    def __iter__(self) -> Iterator[Link]:
        with transaction(self._file) as database:
            return iter(link_table.read_all(database))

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
        """Link a texture to a text, a web address or an image.

        Parameters
        ----------
        source : path or array
            The texture. It need not be in the index.
        box : (int, int, int, int), optional
            Only this rectangle of it: x, y, width, height.
        text, url, image : optional
            What the link leads to; give exactly one. Of an image, the path and a preview are kept.
        title : str, optional
            What lists call the link.

        Returns
        -------
        Link
            The new link, with its ``id``.
        """
        if sum(target is not None for target in (text, url, image)) != 1:
            raise TexloomError("a link leads to one thing: give a text, a URL or an image")
        title, picture = _checked("title", title.strip()), None
        kind: Kind
        if image is not None:
            from texloom.images.thumbnail import preview

            kind, target, picture = "image", _path(image) or "", preview(Patch.read(image).pixels)
        else:
            kind, words = ("text", text or "") if url is None else ("url", url.strip())
            target = _checked(kind, words)
        patch = Patch.read(source, box)
        if patch.pixels.nbytes > MAX_PATCH_BYTES:
            raise TexloomError(
                f"a link keeps up to {MAX_PATCH_BYTES // 10**6} MB of pixels; give a smaller box"
            )
        with transaction(self._file) as database:
            (space := self._space_in(database)).vector_of(patch)
        created = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        origin = _path(source)
        link = Link(0, created, title, kind, target, Path(origin) if origin else None, patch.box)
        # What the file says of its bands is not stored, so it is applied first.
        screened = space.descriptor.calibration_.screened(Stack.of(patch.pixels))
        packed = link_table.pack(tagged(screened.pixels[0], PLAIN))
        with transaction(self._file, write=True) as database:
            id = link_table.insert(database, settle(database), link, packed, picture)
        return replace(link, id=id)

    def follow(
        self, image: Source, *, box: str | Sequence[int] | None = None, k: int | None = None
    ) -> list[LinkMatch]:
        """Find the links whose textures are most like an image's.

        Parameters
        ----------
        image : path or array
            The query.
        box : (int, int, int, int), optional
            Only this rectangle of it: x, y, width, height.
        k : int, optional
            How many links to give; by default all.

        Returns
        -------
        list of LinkMatch
            The nearest first.
        """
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
        """Remove all these links or, if one does not exist, none.

        Parameters
        ----------
        *ids : int
            The links' numbers.
        """
        with transaction(self._file, write=True) as database:
            for id in dict.fromkeys(ids):
                link_table.column(database, id, "id")
                database.execute("DELETE FROM links WHERE id = ?", [id])

    def patch(self, id: int) -> Array:
        """Give the pixels on which a link was made.

        Parameters
        ----------
        id : int
            The link's number.

        Returns
        -------
        ndarray of shape (height, width, bands)
            At their own bit depth.
        """
        with transaction(self._file) as database:
            return link_table.read_patch(database, id)

    def picture(self, id: int) -> bytes:
        """Give the image that a link leads to, as it was when the link was made.

        Parameters
        ----------
        id : int
            The link's number.

        Returns
        -------
        bytes
            A JPEG.
        """
        with transaction(self._file) as database:
            if (picture := link_table.column(database, id, "picture")) is None:
                raise TexloomError(f"link {id} holds no picture")
            return picture

    def _vectors(self, database: Database, space: Space) -> dict[Link, Vectors]:
        known = self._described[1] if self._described[0] is space else {}
        vectors = {}
        for link in link_table.read_all(database):
            try:
                if link not in known:
                    pixels = link_table.read_patch(database, link.id)
                    known[link] = space.vector_of(Patch(pixels, "its patch"))
                vectors[link] = known[link]
            except ImageError as error:
                warnings.warn(
                    f"link {link.id} is kept, but cannot be followed: {error}", stacklevel=3
                )
        self._described = space, dict(vectors)
        return vectors


def worth_showing(matches: Sequence[LinkMatch], least: int) -> Sequence[LinkMatch]:
    """Of what `Links.follow` gives: every similar link, and distant ones to make up `least`."""
    return matches[: max(least, sum(match.similar for match in matches))]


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


def _path(image: object) -> str | None:
    return absolute(image) if isinstance(image, str | os.PathLike) else None
