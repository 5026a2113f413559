"""A trained model, applied across a raster."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from texloom._utils.outputs import check_outputs
from texloom._utils.progress import Progress, silent
from texloom.images.raster_files import open_raster
from texloom.segmentation.jobs import AnyModel, Job, Segmentation, Windows, opened, start_imports

if TYPE_CHECKING:
    from texloom._utils.files import PathLike
    from texloom.features.windows import Part
    from texloom.images.image_set import Source
    from texloom.segmentation.writing import Area, Summary


def segment(
    model: AnyModel | PathLike,
    image: Source,
    *,
    probabilities: bool = False,
    window: int | None = None,
    step: int | None = None,
    part: Part | None = None,
    sharpen: bool = True,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> Segmentation:
    """Give every pixel of an image one of a model's classes.

    Parameters
    ----------
    model
        A classifier of pixels, a classifier of images, or the file of either.
    image
        A file or an array.
    probabilities
        Whether to keep each class's probability at each pixel.
    part
        Segment only this rectangle: left, top, width and height.
    window
        For a classifier of images: the side of the windows that it judges. By default, that of its
        training images.
    step
        The pixels between those windows; by default a quarter of their side. The result has the
        image's own pixels whatever it is.
    sharpen
        Whether to redraw the borders between their regions with small windows.
    n_jobs
        Cores to use; by default all.
    progress
        Is told each stage, and how much of it is done.

    Returns
    -------
    Segmentation

    Examples
    --------
    >>> image, truth = texloom.synthetic.mosaic()
    >>> strokes = np.zeros(truth.shape, np.uint8)
    >>> strokes[20::60] = np.unique(truth, return_inverse=True)[1][20::60] + 1
    >>> model = texloom.train_segmenter([image], [strokes], score=False)
    >>> texloom.segment(model, image).labels.shape == truth.shape
    True
    """
    windows = Windows(window, step, sharpen)
    ready = opened(model, windows)
    with open_raster(image) as raster:
        job = Job.of(ready, raster, windows, part, n_jobs, probabilities, progress)
        return job.collect(progress)


def write_segmentation(
    model: AnyModel | PathLike,
    image: Source,
    output: PathLike,
    *,
    probabilities: bool = False,
    window: int | None = None,
    step: int | None = None,
    part: Part | None = None,
    sharpen: bool = True,
    force: bool = False,
    n_jobs: int | None = None,
    progress: Progress = silent,
    announce: Callable[[str], object] | None = None,
    on_image: Callable[[Summary], object] | None = None,
) -> list[Area]:
    """Stream what `segment` gives into a GeoTIFF, with its confidence and a preview beside it.

    Parameters
    ----------
    model, image, probabilities, window, step, part, sharpen
        As in `segment`.
    output
        A name that ends in ``.tif``.
    force
        Replace files that are not earlier outputs of the same kind.
    announce, on_image
        Are told the files' size before the work, and the image's summary after it.
    n_jobs
        Cores to use; by default all.
    progress
        Is told each stage, and how much of it is done.

    Returns
    -------
    list of Area
        Each class's value in the raster, its name, and its number of pixels.

    Examples
    --------
    >>> image = np.repeat(np.uint8([[60, 180]] * 40), 20, axis=1)
    >>> strokes = np.zeros((40, 40), np.uint8)
    >>> strokes[:, 5], strokes[:, 35] = 1, 2
    >>> model = texloom.train_segmenter([image], [strokes], score=False)
    >>> texloom.maps.write_segmentation(model, image, "classes.tif")[0]
    Area(value=1, name='1', pixels=800)
    """
    from texloom.segmentation.writing import Files, write_files

    files, windows = Files.beside(output), Windows(window, step, sharpen)
    ready = opened(model, windows)
    start_imports(ready, n_jobs)
    with open_raster(image) as raster:
        check_outputs(files.outputs(probabilities), [model, image, *raster.files], force=force)
        job = Job.of(ready, raster, windows, part, n_jobs, probabilities, progress)
        summary = write_files(job, files, None, progress, announce)
    if on_image:
        on_image(summary)
    return summary.areas
