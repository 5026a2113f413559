"""Segmenting many images into a folder, with tables of their fractions and regions."""

from __future__ import annotations

import contextvars
import dataclasses
import io
import math
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

import numpy as np

from texloom._utils import kinds
from texloom._utils.files import atomic, together, write_csv
from texloom._utils.outputs import check_outputs
from texloom._utils.progress import Progress, silent
from texloom.errors import ImageError, TexloomError
from texloom.features.inputs import listed_places, raise_error
from texloom.images.output_names import output_names
from texloom.images.raster_files import open_raster
from texloom.parallel.ordered import in_order, thread_count
from texloom.segmentation import regions
from texloom.segmentation.jobs import AnyModel, Job, Windows, opened
from texloom.segmentation.writing import Files, Summary, write_files

if TYPE_CHECKING:
    from texloom._utils.files import PathLike
    from texloom.features.inputs import OnError, Places
    from texloom.features.windows import Part

FRACTIONS = (
    *("path", "value", "class", "pixels", "fraction", "area", "unit"),
    *("unfamiliar", "gain", "offset"),
)
REGIONS = ("path", "region", "value", "class", *regions.COLUMNS)

_SMALL_VALUES = 1 << 22
"""Images up to this size are worked on side by side; larger ones in turn, by their tiles."""

_MOST_AT_ONCE, _ROWS_AT_ONCE, _DIGITS = 8, 50_000, 4


def segment_files(
    model: AnyModel | PathLike,
    images: Places,
    output: PathLike,
    *,
    probabilities: bool = False,
    window: int | None = None,
    step: int | None = None,
    part: Part | None = None,
    sharpen: bool = True,
    force: bool = False,
    on_error: OnError = None,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> list[Summary]:
    """Segment folders and files into a folder, with ``fractions.csv`` and ``regions.csv``.

    Each image gets the files of `write_segmentation`, under its own name and subfolder.

    Parameters
    ----------
    model, probabilities, window, step, part, sharpen
        As in `segment`.
    images
        Folders, patterns and files.
    output
        The folder to write in.
    force
        Replace files that are not earlier outputs of the same kind.
    on_error
        Is told of each image that cannot be segmented, which is then skipped. By default that
        raises.
    n_jobs
        Cores to use; by default all.
    progress
        Is told each stage, and how much of it is done.

    Returns
    -------
    list of Summary
        For each image: its classes' areas, and the share of it that is unfamiliar.

    Examples
    --------
    >>> import PIL.Image
    >>> image = np.repeat(np.uint8([[60, 180]] * 40), 20, axis=1)
    >>> PIL.Image.fromarray(image).save("halves.png")
    >>> strokes = np.zeros((40, 40), np.uint8)
    >>> strokes[:, 5], strokes[:, 35] = 1, 2
    >>> model = texloom.train_segmenter([image], [strokes], score=False)
    >>> texloom.segmentation.segment_files(model, "halves.png", "classes")[0].areas[0].pixels
    800
    """
    windows, folder = Windows(window, step, sharpen), Path(output)
    work = _Work(opened(model, windows), windows, part, probabilities)
    names = output_names(listed_places(images), folder)
    files = {image: Files.beside(f"{folder / name}.tif") for image, name in names.items()}
    tables = [
        (folder / "fractions.csv", kinds.table("table of fractions", FRACTIONS)),
        (folder / "regions.csv", kinds.table("table of a segmentation's regions", REGIONS)),
    ]
    rasters = [output for own in files.values() for output in own.outputs(probabilities)]
    check_outputs([*rasters, *tables], [model, *files], force=force)
    summaries: list[Summary] = []

    def region_rows() -> Iterator[list[object]]:
        for summary, measures in work.each(files, on_error or raise_error, n_jobs, progress):
            summaries.append(summary)
            yield from _region_rows(summary, measures)
        if not summaries:
            raise TexloomError("no image could be segmented")

    with together():
        write_csv(tables[1][0], REGIONS, region_rows())
        write_csv(tables[0][0], FRACTIONS, (r for own in summaries for r in _fraction_rows(own)))
    return summaries


class _Small(NamedTuple):
    """The results for a small image, on their way from the thread or worker that made them."""

    summary: Summary
    files: dict[str, bytes]
    """By what follows the image's name."""
    measures: bytes


@dataclasses.dataclass(frozen=True)
class _Work:
    model: AnyModel
    windows: Windows
    part: Part | None
    probabilities: bool

    def each(
        self,
        files: dict[str, Files],
        skip: Callable[[ImageError], object],
        n_jobs: int | None,
        progress: Progress,
    ) -> Iterator[tuple[Summary, IO[bytes]]]:
        """Write each image's files, and give its summary and the measures of its regions."""
        large = list(files)
        if len(files) > 1:
            large, threads = [], min(thread_count(n_jobs), _MOST_AT_ONCE)
            with in_order(
                self._small, list(files), threads, progress, "segmenting", portable=True
            ) as results:
                for image, done in zip(files, results, strict=True):
                    if isinstance(done, _Small):
                        _put(done.files, files[image])
                        yield done.summary, io.BytesIO(done.measures)
                    elif done is None:
                        large.append(image)
                    else:
                        skip(done)
        for image in large:
            with tempfile.TemporaryFile() as measures:
                try:
                    with open_raster(image) as raster:
                        check_outputs(files[image].outputs(True), raster.files, force=True)
                        job = Job.of(
                            self.model,
                            raster,
                            self.windows,
                            self.part,
                            n_jobs,
                            self.probabilities,
                            progress,
                        )
                        summary = write_files(job, files[image], measures, progress)
                except ImageError as error:
                    skip(ImageError(error.reason, error.image or image))
                    continue
                measures.seek(0)
                yield summary, measures

    def _small(self, image: str) -> _Small | ImageError | None:
        """None for an image that is not small."""
        try:
            with open_raster(image) as raster, tempfile.TemporaryDirectory() as folder:
                if math.prod(raster.shape) * max(2, raster.bands // 2) > _SMALL_VALUES:
                    return None
                job = Job.of(self.model, raster, self.windows, self.part, 1, self.probabilities)
                measures = io.BytesIO()
                files = Files.beside(Path(folder, "image.tif"))
                # In a context of its own, it is in no set of outputs and on no cluster.
                summary = contextvars.Context().run(write_files, job, files, measures)
                made = {
                    p.name.removeprefix("image"): p.read_bytes() for p in Path(folder).iterdir()
                }
        except ImageError as error:
            return ImageError(error.reason, error.image or image)
        return _Small(summary, made, measures.getvalue())


def _put(contents: dict[str, bytes], files: Files) -> None:
    files.drop_stale()
    for ending, content in contents.items():
        with atomic(files.classes.with_name(files.classes.stem + ending)) as draft:
            draft.write_bytes(content)


def _fraction_rows(summary: Summary) -> Iterator[list[object]]:
    size, total = summary.frame.size, sum(area.pixels for area in summary.areas)
    about = [size.unit, round(summary.unfamiliar, _DIGITS), *map(_rounded, summary.exposure)]
    for value, name, pixels in summary.areas:
        shares = [pixels, round(pixels / total, 6), _rounded(pixels * size.area, 12)]
        yield [summary.image, value, name, *shares, *about]


def _region_rows(summary: Summary, measures: IO[bytes]) -> Iterator[list[object]]:
    size, number = summary.frame.size, 0
    # Lengths are given to about a ten-thousandth of a pixel.
    digits = _DIGITS - min(0, math.floor(math.log10(min(size.x, size.y))))
    while chunk := measures.read(8 * regions.MEASURES * _ROWS_AT_ONCE):
        table = np.frombuffer(chunk).reshape(-1, regions.MEASURES)
        found = regions.describe(table, summary.frame)
        columns = [
            (
                own.round(2 * digits if name.startswith(("area", "centroid")) else digits)
                if own.dtype.kind == "f"
                else own
            ).tolist()
            for name, own in found.items()
        ]
        for code, *row, at_edge in zip(table[:, 0].astype(int).tolist(), *columns, strict=True):
            number += 1
            yield [summary.image, number, *summary.areas[code][:2], *row, str(at_edge).lower()]


def _rounded(value: float, digits: int = 6) -> float:
    return float(f"{value:.{digits}g}")
