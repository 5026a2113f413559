"""Making an index, and keeping it in step with its images."""

from __future__ import annotations

import functools
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from texloom._utils.arrays import Floats
from texloom._utils.files import PathLike, atomic
from texloom._utils.kinds import Kind
from texloom._utils.outputs import check_outputs
from texloom._utils.progress import Progress, silent
from texloom.base.scikit import clone
from texloom.descriptors.base import Descriptor
from texloom.errors import TexloomError
from texloom.evaluation.learned_metric import LEARNING_ROWS, learning_sample
from texloom.features import Extractor
from texloom.features.inputs import OnError, Places, listed_places
from texloom.images.find import find_image_names
from texloom.plugins.resolve import Describer, choose_descriptor, same_setting
from texloom.search import items, link_table, neighbours
from texloom.search.changes import File, FileChanges, find, find_changes
from texloom.search.database import Database, Foreign, NoIndex, transaction
from texloom.search.describing import Described, Reading
from texloom.search.index import Changes, Index
from texloom.search.locations import Home, settle
from texloom.search.space import Space

TILE_SIDES = (8, 16_384)

_SECONDS_A_COMMIT = 2
_GROWTH = 4
"""What was learned from a collection is due to be learned again when it is this much larger."""


def build_index(
    places: Places,
    output: PathLike,
    descriptor: Describer = None,
    *,
    tiles: int | None = None,
    refit: bool = False,
    forget: Places = (),
    force: bool = False,
    on_error: OnError = None,
    n_jobs: int | None = None,
    cache: bool = True,
    progress: Progress = silent,
) -> Index:
    """Index images for search by texture, or bring an index up to date.

    An index that exists gains the new images of `places`. All its own files are checked, wherever
    they are, and those that have changed, moved or gone are updated. Its links are always kept.

    Parameters
    ----------
    places : path or list of paths
        Folders, patterns such as ``scans/*.tif``, and files.
    output : path
        The index's file.
    descriptor : str, Descriptor or list, optional
        A name, a descriptor, or a list to join. By default the index's own, or texloom's default.
    tiles : int, optional
        Index squares of this side, or with 0 whole images. By default, as the index does.
    refit : bool, default False
        Describe every image again, and learn the calibration and metric afresh. Another
        descriptor or tile size needs it.
    forget : path or list of paths, optional
        Folders and files to take out of the index.
    force : bool, default False
        Replace a file that is not an index.
    on_error : callable, optional
        Called with the `ImageError` of each image that is left out. By default the first is raised.
    n_jobs : int, optional
        Cores to use; by default all. The result does not depend on it.
    cache : bool, default True
        Whether to read and write the feature cache.
    progress : callable, optional
        Is told how far each stage of the work has come.

    Returns
    -------
    Index
        Ready to search. Its `changes` say what was done.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> len(texloom.build_index("photos", "photos.index", "lbp"))
    48
    """
    writer = _Writer(Path(output))
    stored: Space | None = None
    known: list[File] = []
    try:
        with transaction(writer.file) as database:
            writer.revision, known = database.get("revision"), items.read_files(database)
            stored = items.read_space(database) if descriptor is None or not refit else None
            side = database.get("tiles")
    except NoIndex:
        refit, side = True, None
    except Foreign:
        inputs = find_image_names(*listed_places(places))
        check_outputs([(output, Kind("index", lambda _: False))], inputs, force=force)
        with atomic(output) as draft:
            how: dict[str, Any] = {"on_error": on_error, "n_jobs": n_jobs, "cache": cache}
            built = build_index(places, draft, descriptor, tiles=tiles, progress=progress, **how)
        index = Index(writer.file)
        index.changes = built.changes
        return index
    if refit:
        chosen = choose_descriptor(descriptor or _unfitted(stored), n_jobs, masked=False)
        side = _checked_side(side if tiles is None else tiles, chosen)
    else:
        assert stored is not None
        _require_same(stored.descriptor, side, descriptor, tiles, writer.file)
        chosen = choose_descriptor(stored.descriptor, n_jobs, masked=False)

    progress("finding images", 0, 1)
    changes = find_changes(known, find(listed_places(places)), listed_places(forget))

    if refit:
        _require_all(changes)
        files = [*changes.same, *changes.touched, *changes.changed, *changes.new]
        reading = Reading(files, side, on_error, learning=True, cache=cache, progress=progress)
        progress("calibrating", 0, len(files))
        replace = functools.partial(_replace, writer, changes, reading, side)
        reading.with_fitted(chosen, replace)
    else:
        assert stored is not None
        files = [*changes.changed, *changes.new]
        reading = Reading(files, side, on_error, learning=False, cache=cache, progress=progress)
        reading.forget()
        _update(writer, stored, changes, reading.described(Extractor.of(chosen)))
    _prepare_first_stage(writer, progress)
    index = Index(writer.file)
    index.changes = _summary(writer.file, changes, [files[p] for p in reading.skipped], refit)
    return index


@dataclass
class _Writer:
    """One run's writes. Each builds on the last, so another run's in between is an error."""

    file: Path
    revision: str | None = None

    @contextmanager
    def __call__(self) -> Iterator[tuple[Database, Home]]:
        with transaction(self.file, write=True, create=self.revision is None) as database:
            if not database.count("about"):
                database.put(revision=None, home=bytes(Home.beside(self.file)))
            if database.get("revision") != self.revision:
                raise TexloomError(f"another run has changed {self.file} meanwhile; run this again")
            yield database, settle(database)
            database.put(revision=(revision := os.urandom(8).hex()))
        self.revision = revision


def _replace(
    writer: _Writer,
    changes: FileChanges,
    reading: Reading,
    side: int | None,
    extractor: Extractor[Descriptor],
) -> None:
    """Describe and learn first, and then put all in place in one transaction."""
    folder = writer.file.resolve().parent
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as spool:
        batches = []
        for files, boxes, rows in reading.described(extractor):
            spool.write(rows.astype(np.float64, copy=False).tobytes())
            batches.append((files, boxes, len(rows)))
        reading.require_some()
        count, width = sum(size for *_, size in batches), rows.shape[1]

        def read(size: int) -> Floats:
            return np.frombuffer(spool.read(size * width * 8)).reshape(size, width)

        sample = []
        for row in learning_sample(count, width).tolist():
            spool.seek(row * width * 8)
            sample.append(read(1))
        space = Space.learn(extractor.descriptor, np.vstack(sample), reading.quarters(extractor))

        spool.seek(0)
        with writer() as (database, home):
            database.execute("DELETE FROM items")
            database.execute("DELETE FROM files")
            link_table.follow_moves(database, home, changes.moves)
            database.put_space(space.to_bytes())
            database.put(tiles=side, fitted_on=count)
            database.put(cells=None, cells_fitted_on=0)
            for files, boxes, size in batches:
                items.add(database, home, files, boxes, space.vectors(read(size)))


def _update(
    writer: _Writer, space: Space, changes: FileChanges, batches: Iterable[Described]
) -> None:
    """In short transactions, so that a killed run keeps its work and holds up no link."""
    outdated = {file.id: file for file in changes.changed}
    waiting: list[Described] = []

    def commit(gone: Iterable[File] = ()) -> None:
        with writer() as (database, home):
            for files, boxes, rows in waiting:
                items.remove(database, [outdated.pop(f.id) for f in files if f.id is not None])
                items.add(database, home, files, boxes, space.vectors(rows))
            items.remove(database, gone)
        waiting.clear()

    if changes.gone or changes.touched:
        with writer() as (database, home):
            items.remove(database, changes.gone)
            items.write_files(database, home, changes.touched)
            link_table.follow_moves(database, home, changes.moves)
    due = time.monotonic() + _SECONDS_A_COMMIT
    for batch in batches:
        waiting.append(batch)
        if time.monotonic() > due:
            commit()
            due = time.monotonic() + _SECONDS_A_COMMIT
    if waiting or outdated:
        # Those still outdated after the last batch can no longer be read.
        commit(outdated.values())


def _prepare_first_stage(writer: _Writer, progress: Progress) -> None:
    with transaction(writer.file) as database:
        count, stored = database.count("items"), database.get("cells")
        if count <= neighbours.EXACT_UP_TO or (space := items.read_space(database)).metric is None:
            return
        outgrown = count > _GROWTH * database.get("cells_fitted_on")
        if not (outgrown or database.execute("SELECT 1 FROM items WHERE cell IS NULL").fetchone()):
            return
        progress("sorting into cells", 0, 1)
        every = items.Items.read(database, space.width)
    from texloom.search.ivf import Centroids

    cells = (
        Centroids.learn(every.vectors)
        if outgrown
        else Centroids.from_bytes(stored, str(writer.file))
    )
    some = slice(None) if outgrown else every.cells < 0
    assigned = zip(
        cells.assign(every.vectors[some]).tolist(), every.ids[some].tolist(), strict=True
    )
    with writer() as (database, _):
        database.executemany("UPDATE items SET cell = ? WHERE id = ?", assigned)
        if outgrown:
            database.put(cells=cells.to_bytes(), cells_fitted_on=count)


def _summary(file: Path, changes: FileChanges, skipped: list[File], refit: bool) -> Changes:
    notes = [
        f"{_away(root, count)}. They stay indexed; if they are gone for good, add --forget {root}"
        for root, count in changes.away_roots.items()
    ]
    with transaction(file) as database:
        count, fitted_on = database.count("items"), database.get("fitted_on")
    if fitted_on < LEARNING_ROWS and count > _GROWTH * fitted_on:
        notes.append(f"the index was fitted on {fitted_on:,} of its {count:,} items; --refit it")
    failed = {file.id for file in skipped}
    return Changes(
        added=len(changes.new) - sum(file.id is None for file in skipped),
        updated=sum(file.id not in failed for file in changes.changed),
        moved=len(changes.moves),
        removed=len(changes.gone) + len(failed - {None}),
        skipped=len(skipped),
        fitted=refit,
        notes=notes,
    )


def _away(root: str, count: int) -> str:
    return f"none of the indexed images of {root} ({count:,}) can be found"


def _unfitted(space: Space | None) -> Descriptor | None:
    return clone(space.descriptor) if space else None


def _checked_side(side: int | None, descriptor: Descriptor) -> int | None:
    least, most = max(TILE_SIDES[0], descriptor.smallest), TILE_SIDES[1]
    if side and side not in range(least, most + 1):
        raise TexloomError(f"tiles={side}: give {least} to {most:,} pixels, or 0 for whole images")
    return int(side) if side else None


def _require_same(
    stored: Descriptor, side: int | None, given: Describer, tiles: int | None, file: Path
) -> None:
    named = choose_descriptor(given or stored, None, masked=False)
    if not same_setting(named, stored):
        held, asked = repr(stored), repr(named)
    elif tiles is not None and (tiles or None) != side:
        held, asked = (f"tiles of {size}" if size else "whole images" for size in (side, tiles))
    else:
        return
    raise TexloomError(
        f"{file} is for {held}, not {asked}; --refit changes it, and keeps the links"
    )


def _require_all(changes: FileChanges) -> None:
    for root, count in changes.away_roots.items():
        raise TexloomError(
            f"a refit reads every image, and {_away(root, count)}; "
            f"bring them back, or add --forget {root}"
        )
