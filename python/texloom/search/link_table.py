"""The table of links."""

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from texloom import persistence
from texloom._utils.arrays import Array
from texloom.errors import ImageError, TexloomError
from texloom.images.boxes import Box
from texloom.search.database import Damaged, Database
from texloom.search.locations import Home

Kind = Literal["image", "text", "url"]

_SHOWN = "id, created, title, kind, target, source, x, y, width, height"


@dataclass(frozen=True)
class Link:
    """A text, web address or image that is attached to a texture.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> link = texloom.build_index("new", "new.index", "lbp").links.add("new/bark.png", text="Oak")
    >>> link.kind, link.target
    ('text', 'Oak')
    """

    id: int
    created: str
    """In UTC, as ISO 8601."""
    title: str
    kind: Kind
    target: str
    """The text, the URL, or the image's last known path (empty if it had none)."""
    source: Path | None
    """The file that the patch was cut from, which need not exist any more."""
    box: Box | None


def home_of(database: Database) -> Home:
    try:
        return Home.of(database)
    except (Damaged, sqlite3.DatabaseError):
        # Damage to another table must not keep anyone from their links.
        return Home.beside(database.file)


def read_all(database: Database) -> list[Link]:
    home = home_of(database)
    return [_link(database, home, row) for row in database.execute(f"SELECT {_SHOWN} FROM links")]


def read_one(database: Database, home: Home, id: int) -> Link | None:
    row = database.execute(f"SELECT {_SHOWN} FROM links WHERE id = ?", [id]).fetchone()
    return row and _link(database, home, row)


def column(database: Database, id: int, name: str) -> Any:
    query = f"SELECT {name} FROM links WHERE id = ?"
    if not (0 < id < 1 << 63 and (row := database.execute(query, [id]).fetchone())):
        raise TexloomError(f"{database.file} has no link {id}")
    return row[0]


def insert(database: Database, home: Home, link: Link, patch: bytes, picture: bytes | None) -> int:
    """Record a link under a new id, which is returned."""
    is_path = link.kind == "image" and link.target
    target = home.key(link.target) if is_path else link.target.encode()
    where = (link.source and home.key(str(link.source)), *(link.box or [None] * 4))
    row = (link.created, link.title, link.kind, target, *where, patch, picture)
    statement = "INSERT INTO links VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    return database.execute(statement, row).lastrowid or 0


def follow_moves(database: Database, home: Home, moves: Mapping[str, str]) -> None:
    """Keep links pointing at their files. `moves` maps old paths to new."""
    if not moves:
        return
    for name, rows in (("source", "source IS NOT NULL"), ("target", "kind = 'image'")):
        held = database.execute(f"SELECT id, {name} FROM links WHERE {rows}").fetchall()
        moved = [(home.key(new), id) for id, key in held if (new := moves.get(home.path(key)))]
        database.executemany(f"UPDATE links SET {name} = ? WHERE id = ?", moved)


def pack(pixels: Array) -> bytes:
    mask = np.ma.getmaskarray(pixels) if np.ma.is_masked(pixels) else None
    return persistence.to_bytes(
        {"pixels": np.ascontiguousarray(np.ma.getdata(pixels)), "mask": mask}
    )


def read_patch(database: Database, id: int) -> Array:
    data = column(database, id, "patch")
    try:
        tree = persistence.from_bytes(data, "it")
    except (TexloomError, TypeError):
        raise ImageError(f"the patch of link {id} is damaged") from None
    pixels, mask = tree["pixels"], tree["mask"]
    return pixels if mask is None else np.ma.MaskedArray(pixels, mask)


def _link(database: Database, home: Home, row: Sequence[Any]) -> Link:
    id, created, title, kind, target, source, *box = row
    try:
        target = home.path(target) if kind == "image" and target else target.decode()
        source = source and Path(home.path(source))
    except (AttributeError, TypeError, UnicodeDecodeError) as error:
        raise Damaged(database.file, "a link cannot be read") from error
    return Link(id, created, title, kind, target, source, None if box[0] is None else Box(*box))
