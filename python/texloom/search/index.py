"""An index, as users hold it."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from texloom._utils import notebook
from texloom._utils.files import PathLike
from texloom.descriptors.base import Descriptor
from texloom.errors import TexloomError, unknown_name
from texloom.features import Extractor
from texloom.images.boxes import Box
from texloom.images.image_set import Source
from texloom.images.read import read_image
from texloom.search import items
from texloom.search.database import Damaged, Database, transaction
from texloom.search.links import Links
from texloom.search.locations import Home
from texloom.search.neighbours import Method, Neighbours
from texloom.search.patches import Patch
from texloom.search.space import Space

MAX_MATCHES = 10_000

_WHERE = (
    "SELECT path, x, y, width, height FROM items JOIN files ON files.id = file WHERE items.id = ?"
)


@dataclass(frozen=True)
class Match:
    """An image or tile that `Index.search` found.

    Attributes
    ----------
    path : Path
        The image's file.
    distance : float
        In the learned metric, 0 for the same pixels and about 1 for unrelated textures.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> (match,) = texloom.build_index("new", "new.index", "lbp").search("new/bark.png", k=1)
    >>> match.path.name, match.box
    ('bark.png', None)
    """

    path: Path
    distance: float
    box: Box | None = None
    """Where in the image, if the index is of tiles."""
    file: int = field(default=0, repr=False, compare=False)
    """The image's key in `Index.files`."""


class Matches(list[Match]):
    """A list that a notebook shows as pictures."""

    def _repr_html_(self) -> str:
        return notebook.gallery((_thumbnail(m), f"{m.path.name}: {m.distance:.3g}") for m in self)


def _thumbnail(match: Match) -> bytes | None:
    """`None` if the file has gone or shrunk since it was indexed."""
    from texloom.images.thumbnail import preview

    try:
        pixels = read_image(match.path)
        return preview(match.box.cut(pixels) if match.box else pixels, side=128)
    except TexloomError:
        return None


@dataclass(frozen=True)
class Changes:
    """What a run of `build_index` did, in images.

    Attributes
    ----------
    added, updated, moved, removed, skipped : int
        How many images were new, edited, renamed, gone, or unreadable.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> texloom.build_index("new", "new.index", "lbp").changes.added
    3
    """

    added: int
    updated: int
    moved: int
    removed: int
    skipped: int
    fitted: bool
    """Whether the calibration and metric were learned in this run."""
    notes: list[str]
    """What the user should know."""


class Index:
    """A collection that can be searched by texture, and its `links`.

    It holds no file open, may be shared by threads, and follows what other processes write.

    Parameters
    ----------
    path : path
        A file that `build_index` or ``texloom index`` made.

    Attributes
    ----------
    links : texloom.search.Links
        The texts, addresses and images that are linked to textures.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> index = texloom.build_index("new", "new.index", "lbp")
    >>> len(index), index.tiles
    (3, None)
    """

    changes: Changes | None = None
    """Set by `build_index`."""

    def __init__(self, path: PathLike) -> None:
        with transaction(Path(path)):
            self.path = Path(path).absolute()
        self.links = Links(self.path, self._space_in)
        self._lock = threading.RLock()
        self._space: tuple[bytes, Space] | None = None
        self._loaded: tuple[str, Home, Neighbours] | None = None

    def __repr__(self) -> str:
        return f"Index({os.fspath(self.path)!r})"

    def __len__(self) -> int:
        """The number of images."""
        with transaction(self.path) as database:
            return database.count("files")

    @property
    def descriptor(self) -> Descriptor:
        """A fitted copy."""
        with transaction(self.path) as database:
            return Extractor.of(self._space_in(database).descriptor).descriptor

    @property
    def tiles(self) -> int | None:
        """The side of a tile, or `None` if images are indexed whole."""
        with transaction(self.path) as database:
            return database.get("tiles")

    def files(self) -> dict[int, str]:
        """The images' paths, by keys that last as long as the images are indexed."""
        with transaction(self.path) as database:
            return {file.id or 0: file.path for file in items.read_files(database)}

    def search(
        self,
        image: Source,
        k: int = 15,
        *,
        box: str | Sequence[int] | None = None,
        distinct: bool = False,
        method: Method = "auto",
    ) -> list[Match]:
        """Find the images or tiles that are most like an image.

        Parameters
        ----------
        image : path or array
            The query.
        k : int, default 15
            How many to find, up to 10,000.
        box : (int, int, int, int), optional
            Search by this rectangle of the image: x, y, width, height.
        distinct : bool, default False
            Give only the nearest tile of each image.
        method : {"auto", "exact", "two-stage"}, default "auto"
            "exact" compares the query with every item. "two-stage" compares it with the candidates
            of a spatial index. "auto" is exact up to 100,000 items, and always for a descriptor's
            own distance.

        Returns
        -------
        list of Match
            The nearest first. A notebook shows them as pictures.

        Examples
        --------
        >>> texloom.synthetic.write_samples()
        >>> index = texloom.build_index("photos", "photos.index", "lbp")
        >>> index.search("new/sand.png", k=1)[0].path.parent.name
        'sand'
        """
        if not (hasattr(k, "__index__") and 1 <= k <= MAX_MATCHES):
            raise TexloomError(f"k={k!r:.20}: ask for 1 to {MAX_MATCHES:,} matches")
        if method not in get_args(Method):
            raise TexloomError(unknown_name("method", method, get_args(Method)))
        patch = Patch.read(image, box)
        with transaction(self.path) as database:
            home, neighbours = self._load(database)
            query, found = neighbours.space.vector_of(patch), neighbours.items
            indices, distances = neighbours.nearest(query, k, method, distinct)
            matches = Matches()
            for index, distance in zip(indices.tolist(), distances.tolist(), strict=True):
                row = database.execute(_WHERE, [int(found.ids[index])]).fetchone()
                if row is None or not isinstance(row[0], bytes):
                    raise Damaged(self.path, "an item has no file")
                where = None if row[1] is None else Box(*row[1:])
                matches.append(
                    Match(Path(home.path(row[0])), distance, where, int(found.files[index]))
                )
        return matches

    def _space_in(self, database: Database) -> Space:
        """The same object until a refit."""
        data = database.get("space")
        with self._lock:
            if self._space is None or self._space[0] != data:
                self._space = data, items.read_space(database)
            return self._space[1]

    def _load(self, database: Database) -> tuple[Home, Neighbours]:
        revision = database.get("revision")
        with self._lock:
            if self._loaded is None or self._loaded[0] != revision:
                self._loaded = None
                space = self._space_in(database)
                every = items.Items.read(database, space.width)
                neighbours = Neighbours(space, every, database.get("cells"))
                self._loaded = revision, Home.of(database), neighbours
            return self._loaded[1:]


def open_index(path: PathLike) -> Index:
    """Open an index to search it.

    Parameters
    ----------
    path : path
        A file that `build_index` or ``texloom index`` made.

    Returns
    -------
    Index
        The collection and its links.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> _ = texloom.build_index("new", "new.index", "lbp")
    >>> len(texloom.open_index("new.index"))
    3
    """
    return Index(path)
