"""The folder of strokes: a label image for each painted image, written after every change.

The files are the only record. Every change starts from what is on disk, so tabs and restarts
cannot undo one another's work.
"""

import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngInfo

from texloom._utils import kinds
from texloom._utils.arrays import Levels
from texloom._utils.files import atomic
from texloom._utils.outputs import check_outputs
from texloom.errors import TexloomError
from texloom.images.boxes import Box
from texloom.images.image_set import Source
from texloom.images.names import Finder, find_masks, is_image_name, stem_of
from texloom.images.read import read_image
from texloom.painting.album import Album
from texloom.painting.brush import Change, covered
from texloom.painting.classes import MAX_VALUE, TABLE, ClassTable, PaintClass

_LABELS = kinds.marked("image of strokes")
_UNDO_STEPS = 200
_KEPT_BYTES = 200 << 20


@dataclass
class Sheet:
    """The strokes on one image."""

    path: Path
    stamp: object = None
    revision: int = 0
    counts: dict[int, int] = field(default_factory=dict)
    """The pixels of each class that is painted."""
    labels: Levels | None = None
    """Never changed in place, and dropped when memory is short."""
    done: deque[Change] = field(default_factory=lambda: deque(maxlen=_UNDO_STEPS))
    undone: list[Change] = field(default_factory=list)


class StrokeFolder:
    """Any thread may call it."""

    def __init__(self, folder: Path, album: Album, *, force: bool) -> None:
        self.folder, self.album, self._table = folder, album, ClassTable(folder)
        self.sheets = [Sheet(path) for path in _label_files(folder, album)]
        outputs = [(self._table.path, TABLE), *((sheet.path, _LABELS) for sheet in self.sheets)]
        for path, kind in () if force else outputs:
            if path.is_file() and not kind.matches(path):
                raise TexloomError(
                    f"{path} was not written by texloom paint, and painting would change it. To go "
                    "on from these labels, keep a copy of them and give --force"
                )
        check_outputs(outputs, album.paths, force=True)
        self.lock = threading.RLock()
        self.revision = time.time_ns() // 1000
        """Grows whenever any strokes change, and is greater after a restart."""
        self._stroke_ids: deque[str] = deque(maxlen=10_000)
        self.refresh(everything=True)

    @property
    def pixels(self) -> Counter[int]:
        """Of each class, on all the images."""
        with self.lock:
            return sum((Counter(sheet.counts) for sheet in self.sheets if sheet.counts), Counter())

    @property
    def can_train(self) -> bool:
        return len(self.pixels) > 1

    def changed_after(self, file: Path) -> bool:
        """Whether any strokes, or the classes' names, were written later than a file."""
        own = [self._table.path, *(sheet.path for sheet in self.sheets if sheet.stamp)]
        written = file.stat().st_mtime_ns
        return any(path.stat().st_mtime_ns > written for path in own if path.exists())

    def classes(self) -> list[PaintClass]:
        with self.lock:
            return self._table.listed(self.pixels)

    def refresh(self, *, everything: bool = False) -> None:
        """Notice what another program has written: on the painted images, or on all."""
        with self.lock:
            for image, sheet in enumerate(self.sheets):
                if (everything or sheet.stamp) and _stamp(sheet.path) != sheet.stamp:
                    self._read(image)

    def labels(self, image: int) -> Levels:
        shape, sheet = self.album.shape(image), self.sheets[image]
        with self.lock:
            if sheet.labels is None or _stamp(sheet.path) != sheet.stamp:
                self._read(image)
            labels = np.zeros(shape, np.uint8) if sheet.labels is None else sheet.labels
        if labels.shape != shape:
            raise TexloomError(f"{sheet.path} is not the size of {self.album.names[image]}")
        return labels

    def painted(self) -> dict[int, Source]:
        """The strokes of each image that has any."""
        with self.lock:
            some = ((image, sheet) for image, sheet in enumerate(self.sheets) if sheet.counts)
            return {image: s.path if s.labels is None else s.labels for image, s in some}

    def draw(
        self, image: int, id: str, value: int, radius: int, points: list[tuple[int, int]]
    ) -> None:
        """The value 0 erases. A stroke that is sent twice, under one `id`, is drawn once."""
        under = covered(points, radius, self.album.shape(image))
        with self.lock:
            if under and id not in self._stroke_ids:
                self._do(image, Change.of(self.labels(image), *under, value))
                self._stroke_ids.append(id)

    def clear(self, image: int, value: int | None = None) -> None:
        """Erase one class, or all."""
        with self.lock:
            labels = self.labels(image)
            mask = labels > 0 if value is None else labels == value
            self._do(image, Change.of(labels, Box.whole(labels.shape), mask, 0))

    def step(self, image: int, *, back: bool) -> None:
        """Undo the image's last change, or do again the last that was undone."""
        with self.lock:
            labels, sheet = self.labels(image), self.sheets[image]
            source, target = (sheet.done, sheet.undone) if back else (sheet.undone, sheet.done)
            if source:
                self._write(image, source[-1].applied(labels, undo=back))
                target.append(source.pop())

    def add_class(self) -> PaintClass:
        with self.lock:
            return self._table.add(self.classes())

    def change_class(self, value: int, **changes: str) -> None:
        with self.lock:
            classes = self.classes()
            for own in classes:
                if own.value == value:
                    self._table.change(classes, replace(own, **changes))  # type: ignore[arg-type]

    def remove_class(self, value: int) -> None:
        """With its strokes, which undoing brings back on each image."""
        with self.lock:
            classes = self.classes()
            for image, sheet in enumerate(self.sheets):
                if value in sheet.counts:
                    self.clear(image, value)
            self._table.remove(classes, value)

    def _do(self, image: int, change: Change) -> None:
        if len(change.places):
            self._write(image, change.applied(self.labels(image)))
            self.sheets[image].done.append(change)
            self.sheets[image].undone.clear()

    def _write(self, image: int, labels: Levels) -> None:
        sheet, about, counts = self.sheets[image], PngInfo(), _counts(labels)
        about.add_text("Software", _LABELS.mark)
        with atomic(sheet.path) as draft:
            PIL.Image.fromarray(labels).save(draft, "PNG", compress_level=1, pnginfo=about)
        is_new_class = not self._table.path.exists() or counts.keys() - sheet.counts.keys()
        self._keep(sheet, labels, counts, _stamp(sheet.path))
        if is_new_class:
            self._table.write(self.classes())

    def _read(self, image: int) -> None:
        sheet = self.sheets[image]
        stamp = _stamp(sheet.path)
        labels = np.asarray(read_image(sheet.path)) if stamp else None
        if labels is not None and (
            labels.ndim > 2 or labels.dtype != np.uint8 or labels.max() > MAX_VALUE
        ):
            raise TexloomError(
                f"{sheet.path}: only 8-bit grey labels, with classes from 1 to {MAX_VALUE}, can be "
                "painted on; `texloom train --strokes` reads other kinds"
            )
        if stamp != sheet.stamp:
            # The steps were taken on other pixels.
            sheet.done.clear()
            sheet.undone.clear()
        self._keep(sheet, labels, {} if labels is None else _counts(labels), stamp)

    def _keep(
        self, sheet: Sheet, labels: Levels | None, counts: dict[int, int], stamp: object
    ) -> None:
        if stamp != sheet.stamp:
            self.revision += 1
            sheet.revision = self.revision
        sheet.labels, sheet.counts, sheet.stamp = labels, counts, stamp
        room = _KEPT_BYTES
        for other in self.sheets:
            if (
                other is not sheet
                and other.labels is not None
                and (room := room - other.labels.nbytes) < 0
            ):
                other.labels = None


def _label_files(folder: Path, album: Album) -> list[Path]:
    """Each image's label image: the one that `train --strokes` would take, or else a new name."""
    stems = [stem_of(name) for name in album.names]
    uses = Counter(stem.casefold() for stem in stems)
    files = [
        folder / f"{stem if uses[stem.casefold()] == 1 else name}.png"
        for stem, name in zip(stems, album.names, strict=True)
    ]
    if any(is_image_name(path.name) for path in set(folder.rglob("[!.]*")).difference(files)):
        images = Finder(list(map(str, album.paths)))
        for image, path in find_masks(folder, images, range(len(files)), lambda _: None).items():
            if files[image].exists():
                continue
            if path.suffix.lower() != ".png":
                raise TexloomError(
                    f"{path}: only PNG labels can be painted on; `texloom train --strokes` reads it"
                )
            files[image] = path
    return files


def _counts(labels: Levels) -> dict[int, int]:
    counts = np.bincount(labels[labels > 0])
    return {int(value): int(counts[value]) for value in np.flatnonzero(counts)}


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
