"""The files of one segmented image."""

import dataclasses
import functools
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple, Self

import numpy as np

from texloom import _core
from texloom._utils import kinds
from texloom._utils.arrays import Array, Levels
from texloom._utils.files import PathLike, atomic, together
from texloom._utils.progress import Progress, silent
from texloom.errors import ImageError
from texloom.images import geotiff
from texloom.images.boxes import Box, Shape
from texloom.segmentation.brightness import Exposure
from texloom.segmentation.jobs import Job, class_counts
from texloom.segmentation.legend import Legend
from texloom.segmentation.preview import PREVIEW, Preview, panels
from texloom.segmentation.regions import Frame
from texloom.segmentation.tiles import NO_CLASS, TilePrediction

_CLASSES = kinds.marked("map of classes", signature=rb'(?s)^texloom\n.*name="CLASS_')
_CONFIDENCE = kinds.marked("map of confidence", signature=rb"(?s)^texloom\n.*confidence \(%\)")
_PROBABILITIES = kinds.marked("map of probabilities")


class Area(NamedTuple):
    value: int
    name: str
    pixels: int


class Summary(NamedTuple):
    """Of one image's segmentation."""

    image: str
    areas: list[Area]
    unfamiliar: float
    """The share of the image that is unlike the training images."""
    exposure: Exposure
    frame: Frame


class Files(NamedTuple):
    """What is written for one image."""

    classes: Path
    confidence: Path
    probabilities: Path
    preview: Path
    categories: Path

    @classmethod
    def beside(cls, output: PathLike) -> Self:
        geotiff.check_output(output)
        path, ends = Path(output), (".confidence.tif", ".probabilities.tif", ".preview.png")
        return cls(path, *map(path.with_suffix, ends), Path(f"{path}.aux.xml"))  # type: ignore[call-arg]

    def outputs(self, probabilities: bool) -> list[tuple[Path | None, kinds.Kind]]:
        """For `check_outputs`. The categories are a sidecar, which goes with its raster."""
        return [
            (self.classes, _CLASSES),
            (self.confidence, _CONFIDENCE),
            (self.probabilities if probabilities else None, _PROBABILITIES),
            (self.preview, PREVIEW),
        ]

    def drop_stale(self) -> None:
        """Before they are written: what would otherwise outlive the earlier ones."""
        geotiff.drop_sidecars(self.classes, self.confidence)
        if _PROBABILITIES.matches(self.probabilities):
            with together() as outputs:
                geotiff.drop_sidecars(self.probabilities)
                outputs.remove(self.probabilities)


class _Encoded(NamedTuple):
    tile: Box
    rasters: list[bytes]
    panels: Levels
    counts: Array
    unfamiliar: float
    codes: Array | None


def write_files(
    job: Job,
    files: Files,
    regions: IO[bytes] | None = None,
    progress: Progress = silent,
    announce: Callable[[str], object] | None = None,
) -> Summary:
    """Stream a job's results into its files, and the measures of its regions into `regions`."""
    segmenter, (height, width) = job.segmenter, job.part.shape
    legend, raster, layouts = segmenter.legend, segmenter.raster, _layouts(job)
    size = sum(layout.size for layout in layouts)
    geotiff.require_room(files.classes, 2 * size - layouts[0].size, "choose a part")
    if announce:
        announce(
            f"{width:,} × {height:,} pixels of class and confidence: up to {geotiff.in_units(size)}"
        )
    preview, finder = Preview(job.part.shape), _core.RegionFinder()
    counts, unfamiliar = np.zeros(len(legend.names), np.int64), np.zeros(1)
    encode = functools.partial(_encode, layouts, legend, job.part.shape, regions is not None)

    with together(), ExitStack() as stack:
        files.drop_stale()
        drafts = [stack.enter_context(atomic(path)) for path in files[: len(layouts)]]
        # tifffile writes one file at a time, so the tiles of the others wait on the disk.
        spools = [stack.enter_context(tempfile.TemporaryFile(dir=d.parent)) for d in drafts[1:]]
        lengths: list[list[int]] = []

        def classes(results: Iterator[_Encoded]) -> Iterator[bytes]:
            for done in results:
                preview.add(done.tile, done.panels)
                counts[:] += done.counts
                unfamiliar[:] += done.unfamiliar * done.counts.sum()
                lengths.append(
                    [s.write(own) for s, own in zip(spools, done.rasters[1:], strict=True)]
                )
                if regions is not None and done.codes is not None:
                    finder.add(done.codes.astype(np.int32), done.tile.x)
                    if done.tile.columns.stop == width:
                        regions.write(finder.end_band(done.tile.rows.stop == height).tobytes())
                yield done.rasters[0]

        with job.run(encode, progress) as results:
            layouts[0].write(drafts[0], classes(results))
        if not counts.any():
            raise ImageError("nothing to measure: too few of its pixels have data", raster.name)
        for index, spool in enumerate(spools):
            spool.seek(0)
            layouts[index + 1].write(drafts[index + 1], (spool.read(own[index]) for own in lengths))
        preview.save(stack.enter_context(atomic(files.preview)), legend, counts)
        # GDAL puts a coordinate system that TIFF cannot hold in the sidecar that names the classes.
        sidecar = Path(f"{drafts[0]}.aux.xml")
        categories = legend.categories(sidecar.read_bytes() if sidecar.exists() else None)
        sidecar.unlink(missing_ok=True)
        stack.enter_context(atomic(files.categories)).write_bytes(categories)
        for draft, path in zip(drafts[1:], files[1:], strict=False):
            geotiff.replace_sidecars(draft, path)

    transform = raster.georeference and raster.georeference.transform
    frame = Frame(job.part, raster.pixel_size, tuple(transform)[:6] if transform else None)
    areas = list(map(Area, legend.values.tolist(), legend.names, counts.tolist()))
    return Summary(
        raster.name, areas, unfamiliar.item() / int(counts.sum()), segmenter.exposure, frame
    )


def _layouts(job: Job) -> list[geotiff.Layout]:
    """Of the classes, the confidence and, if they are wanted, the probabilities."""
    legend, raster, part = job.segmenter.legend, job.segmenter.raster, job.part
    georeference = raster.georeference and raster.georeference.of_cells(part.y, part.x, 1)
    side = min(job.segmenter.side, -(-max(part.shape) // 16) * 16)
    confidence = geotiff.Layout(
        part.shape,
        ["confidence (%)"],
        np.dtype("u1"),
        255,
        side,
        georeference,
        kind=_CONFIDENCE,
        pixel_size=raster.pixel_size,
    )
    classes = dataclasses.replace(
        confidence,
        names=["class"],
        dtype=legend.values.dtype,
        nodata=legend.nodata,
        metadata={f"CLASS_{value}": name for value, name in legend.by_value().items()},
        palette=legend.palette(),
        kind=_CLASSES,
    )
    probabilities = dataclasses.replace(
        confidence, names=legend.names, dtype=np.dtype("f4"), nodata=np.nan, kind=_PROBABILITIES
    )
    return [classes, confidence, *[probabilities] * job.probabilities]


def _encode(
    layouts: list[geotiff.Layout],
    legend: Legend,
    shape: Shape,
    with_codes: bool,
    tile: Box,
    found: TilePrediction,
) -> _Encoded:
    values = np.insert(legend.values, len(legend.values), legend.nodata)
    percents = np.rint(100 * found.confidence).astype(np.uint8)
    percents[found.codes == NO_CLASS] = 255
    planes = [values.take(found.codes), percents]
    if found.probabilities is not None:
        planes.append(np.moveaxis(found.probabilities, 0, 2))
    return _Encoded(
        tile,
        [layout.encode(own) for layout, own in zip(layouts, planes, strict=True)],
        panels(tile, found, shape, legend),
        class_counts(found.codes, len(legend.names)),
        found.unfamiliar,
        found.codes.astype(np.min_scalar_type(-len(values))) if with_codes else None,
    )
