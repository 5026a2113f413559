"""Inspecting files, into a folder of tables, heat maps and a report."""

from __future__ import annotations

import collections
import functools
import heapq
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from texloom._utils import kinds
from texloom._utils.arrays import Levels
from texloom._utils.files import PathLike, atomic, together, write_csv
from texloom._utils.outputs import check_outputs
from texloom._utils.progress import Progress, silent
from texloom.errors import DataWarning, ImageError, TexloomError
from texloom.features.inputs import Inputs, OnError, Places, listed_places, raise_error
from texloom.images import geotiff
from texloom.images.output_names import output_names
from texloom.inspection import report
from texloom.inspection.detector import Conditions, Detector, Piece
from texloom.inspection.pictures import HEAT_MAP, Canvas
from texloom.inspection.results import IMAGE_COLUMNS, REGION_COLUMNS, ImageResult
from texloom.inspection.windows import Scene, open_scene
from texloom.parallel.ordered import in_order, thread_count

_FILES = {
    "results.csv": kinds.table("table of inspected images", IMAGE_COLUMNS),
    "regions.csv": kinds.table("table of defects", REGION_COLUMNS),
    "report.html": report.KIND,
}
_RECENT = 25
"""The images of a stream that are watched for drift."""


class _Job(NamedTuple):
    path: str
    """As it was given."""
    source: Path
    """Absolute, as is the mask, since a cluster's workers have another working folder."""
    mask: Path | None
    picture: Path

    @property
    def values(self) -> Path:
        return self.picture.with_suffix(".tif")


class _Drawn(NamedTuple):
    result: ImageResult
    png: bytes
    close_up: tuple[Levels, Levels]


def inspect_files(
    detector: Detector,
    places: Places,
    output: PathLike,
    *,
    masks: PathLike | None = None,
    values: bool = False,
    force: bool = False,
    on_error: OnError = None,
    progress: Progress = silent,
) -> list[ImageResult]:
    """Inspect images of any size in bounded memory, as ``texloom inspect`` does.

    A `DataWarning` says so if most of the images are unlike all the good ones.

    Parameters
    ----------
    detector
        From `train_detector` or `load_model`.
    places
        Folders, patterns and files.
    output
        A folder, for results.csv, regions.csv, report.html, and a picture of each image in heat/.
    masks
        A folder with a mask for each image, or one mask for all. Black is ignored.
    values
        Also write each image's heat as a TIFF of floats. A large or georeferenced image always
        gets one.
    force
        Replace files that are not earlier outputs of their kind.
    on_error
        Told of each image that is skipped. Without it, such an image raises.
    progress
        Is told how far each stage of the work has come.

    Returns
    -------
    list of ImageResult
        Each image's `path`, `score`, `regions`, and whether it is `defective`.

    Examples
    --------
    >>> from texloom.inspection import inspect_files, write_surfaces
    >>> write_surfaces("cloth", good=8, each=1)
    >>> detector = texloom.train_detector("cloth/train/good")
    >>> [found.defective for found in inspect_files(detector, "cloth/test/hole", "found")]
    [True]
    """
    folder = Path(output)
    names = output_names(listed_places(places), folder)
    inputs = Inputs.find(_without_heat_maps(names), masks, on_error)
    mask_of = dict(zip(inputs.files, map(Path.absolute, inputs.companions), strict=False))
    jobs = [
        _Job(file, Path(file).absolute(), mask_of.get(file), folder / "heat" / f"{names[file]}.png")
        for file in inputs.files
    ]
    maps = [(path, HEAT_MAP) for job in jobs for path in (job.picture, job.values)]
    tables = [(folder / name, kind) for name, kind in _FILES.items()]
    check_outputs([*tables, *maps], inputs.everything, force=force)

    results: list[ImageResult] = []
    worst: list[tuple[float, int, tuple[Levels, Levels]]] = []
    with together():
        for job, drawn in _examined(detector, jobs, values, progress):
            if isinstance(drawn, ImageError):
                (on_error or raise_error)(ImageError(drawn.reason, job.path))
                continue
            with atomic(job.picture) as draft:
                draft.write_bytes(drawn.png)
            heapq.heappush(worst, (report.severity(drawn.result), -len(results), drawn.close_up))
            if len(worst) > report.PICTURES:
                heapq.heappop(worst)
            results.append(drawn.result)
        if not results:
            raise TexloomError("none of the images can be used")
        _write_tables(folder, results)
        drift = detector.drift([result.conditions for result in results])
        close_ups = {-position: pictures for _, position, pictures in worst}
        titles = [str(names[result.path]) for result in results]
        report.write(folder / "report.html", detector, results, titles, close_ups, drift)
    if drift:
        warnings.warn(drift, DataWarning, stacklevel=2)
    return results


def answers(
    detector: Detector, paths: Iterable[str], *, masks: PathLike | None, on_error: OnError
) -> Iterator[dict[str, Any]]:
    """A verdict or an error for each file, as it comes. Warns when the recent ones drift."""
    if masks and not Path(masks).exists():
        raise TexloomError(f"{masks}: no such file or folder")
    recent: collections.deque[Conditions] = collections.deque(maxlen=_RECENT)
    drift = None
    for path in paths:
        try:
            mask = Inputs.find(path, masks).companions[0] if masks else None
            with open_scene(path, mask) as scene, detector.scan(scene) as pieces:
                result = ImageResult.of(path, detector, scene.raster, pieces)
        except TexloomError as error:
            reason = error.reason if isinstance(error, ImageError) else str(error)
            (on_error or raise_error)(ImageError(reason, path))
            yield {"path": path, "error": reason}
            continue
        recent.append(result.conditions)
        drift, before = detector.drift(recent), drift
        if drift and not before:
            warnings.warn(f"at {path}, {drift}", DataWarning, stacklevel=2)
        yield result.to_dict()


def _without_heat_maps(files: Iterable[str]) -> list[str]:
    """An earlier inspection's pictures may lie among the images."""
    kept = [f for f in files if not (kinds.is_own_image(f) and HEAT_MAP.matches(Path(f)))]
    if not kept:
        raise TexloomError("these are all texloom's own heat maps; name the images")
    return kept


def _examined(
    detector: Detector, jobs: list[_Job], values: bool, progress: Progress
) -> Iterator[tuple[_Job, _Drawn | ImageError]]:
    """Small images go to a thread or worker each. A large one is shared out by its tiles."""
    work, threads = functools.partial(_small, detector, values), thread_count(detector.n_jobs)
    with in_order(work, jobs, threads, progress, "inspecting", portable=True) as done:
        for job, outcome in zip(jobs, done, strict=True):
            if isinstance(outcome, _Drawn) and HEAT_MAP.matches(job.values):
                with together() as outputs:
                    outputs.remove(job.values)
            yield job, outcome or _with_values(detector, job, progress)


def _small(detector: Detector, values: bool, job: _Job) -> _Drawn | ImageError | None:
    """`None` for an image that gets a TIFF, which only the caller's machine can write."""
    if values:
        return None
    try:
        with open_scene(job.source, job.mask) as scene:
            if len(scene.tiles) > 1 or scene.raster.georeference:
                return None
            with detector.scan(scene) as pieces:
                return _draw(detector, job, scene, pieces)
    except ImageError as error:
        return error


def _with_values(detector: Detector, job: _Job, progress: Progress) -> _Drawn | ImageError:
    try:
        with (
            open_scene(job.source, job.mask) as scene,
            detector.scan(scene, progress) as pieces,
            tempfile.TemporaryFile() as spool,
        ):
            raster, side = scene.raster, max(scene.tiles[0].shape)
            side += -side % geotiff.SIDE_MULTIPLE
            layout = geotiff.Layout(
                raster.shape, ["heat"], np.dtype("f4"), np.nan, side, raster.georeference
            )
            layout = replace(layout, kind=HEAT_MAP, pixel_size=raster.pixel_size)
            sizes = []

            def spooled() -> Iterator[Piece]:
                for piece in pieces:
                    sizes.append(spool.write(layout.encode(piece.heat)))
                    yield piece

            drawn = _draw(detector, job, scene, spooled())
            spool.seek(0)
            layout.save(job.values, map(spool.read, sizes))
            return drawn
    except ImageError as error:
        return error


def _draw(detector: Detector, job: _Job, scene: Scene, pieces: Iterable[Piece]) -> _Drawn:
    canvas = Canvas(scene.raster.shape, detector.threshold_for(scene.raster.shape))
    result = ImageResult.of(job.path, detector, scene.raster, map(canvas.add, pieces))
    return _Drawn(result, canvas.png(result.regions), canvas.close_up(result.regions))


def _write_tables(folder: Path, results: list[ImageResult]) -> None:
    rows = [result.to_dict() for result in results]
    images = (
        row | {"defective": str(row["defective"]).lower(), "regions": len(row["regions"])}
        for row in rows
    )
    write_csv(folder / "results.csv", IMAGE_COLUMNS, ([*row.values()] for row in images))
    regions = ([row["path"], *region.values()] for row in rows for region in row["regions"])
    write_csv(folder / "regions.csv", REGION_COLUMNS, regions)
