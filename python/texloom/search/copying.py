"""Copying links between indexes: as a backup, or out of a damaged file."""

from __future__ import annotations

import sqlite3
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from texloom._utils.files import PathLike
from texloom.errors import ImageError, TexloomError
from texloom.search import link_table
from texloom.search.database import Damaged, Database, transaction
from texloom.search.link_table import Link
from texloom.search.locations import Home, settle

_UNREADABLE = (sqlite3.DatabaseError, Damaged, ImageError)
_SETTINGS = ("space", "tiles", "fitted_on", "revision")

_Whole = tuple[Link, bytes, bytes | None]
"""A link with its patch and picture."""


def copy_links(
    source: PathLike, target: PathLike, on_damage: Callable[[str], object] = warnings.warn
) -> int:
    """Copy links from one index to another, as a backup or a rescue.

    Parameters
    ----------
    source : path
        An index. If it is damaged, all that can be read of its links is copied.
    target : path
        It gains the links that it lacks. If it does not exist, it becomes an index of no images.
    on_damage : callable, optional
        Is called with a message for each loss. By default that is a warning.

    Returns
    -------
    int
        How many links were copied.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> link = texloom.build_index("new", "new.index", "lbp").links.add("new/bark.png", text="Oak")
    >>> texloom.search.copy_links("new.index", "backup.index")
    1
    """
    source, target, copied = Path(source), Path(target), 0
    try:
        with transaction(source, salvage=True) as theirs:
            ids = _ids(theirs)
    except Damaged:
        raise TexloomError(f"{source} is damaged, and none of its links can be read") from None
    if not target.exists():
        _start_like(source, target)
    with transaction(target, write=True) as ours, transaction(source, salvage=True) as theirs:
        home, known = settle(ours), link_table.read_all(ours)
        for link, patch, picture in _salvaged(theirs, ids, on_damage):
            twins = (twin.id for twin in known if _likeness(twin) == _likeness(link))
            if (patch, picture) not in (_pixels(ours, id) for id in twins):
                link_table.insert(ours, home, link, patch, picture)
                copied += 1
    return copied


def _start_like(source: Path, target: Path) -> None:
    try:
        with transaction(source, salvage=True) as theirs:
            settings = {key: theirs.get(key) for key in _SETTINGS}
    except Damaged:
        raise TexloomError(
            f"{source} is damaged; first make {target} with `texloom index FOLDER -o {target}`"
        ) from None
    target.parent.mkdir(parents=True, exist_ok=True)
    with transaction(target, write=True, create=True) as ours:
        if not ours.count("about"):
            ours.put(**settings, home=bytes(Home.beside(target)), cells=None, cells_fitted_on=0)


def _ids(database: Database) -> Sequence[int]:
    try:
        return [id for (id,) in database.execute("SELECT id FROM links")]
    except sqlite3.DatabaseError:
        # A scan stops at the first bad page, whereas a look-up needs only its own.
        last = database.execute("SELECT seq FROM sqlite_sequence WHERE name = 'links'").fetchone()
        if last is None:
            raise
        return range(1, last[0] + 1)


def _salvaged(
    database: Database, ids: Sequence[int], on_damage: Callable[[str], object]
) -> Iterator[_Whole]:
    home = link_table.home_of(database)
    for id in ids:
        link = None
        try:
            if link := link_table.read_one(database, home, id):
                link_table.read_patch(database, id)
                yield link, *_pixels(database, id)
        except _UNREADABLE:
            if link is None:
                on_damage(f"link {id} of {database.file} cannot be read")
            else:
                on_damage(f"link {id} of {database.file} has lost its pixels; the rest is copied")
                yield link, b"", None


def _pixels(database: Database, id: int) -> tuple[bytes, bytes | None]:
    return link_table.column(database, id, "patch"), link_table.column(database, id, "picture")


def _likeness(link: Link) -> tuple[object, ...]:
    """What a link and its copy share, wherever their files have been moved since."""
    return link.created, link.title, link.kind, link.kind == "image" or link.target
