"""From a user's files to a table of features."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from texloom import persistence
from texloom._utils import kinds
from texloom._utils.arrays import Floats
from texloom._utils.files import PathLike, atomic, together
from texloom._utils.outputs import check_outputs
from texloom._utils.progress import Progress, silent
from texloom.descriptors.base import Descriptor
from texloom.errors import TexloomError
from texloom.features import Extractor, Objects
from texloom.features.inputs import Inputs, OnError, Places
from texloom.images.sources import read_masked, read_with_objects
from texloom.persistence import load_calibration as load_calibration
from texloom.persistence import save_calibration as save_calibration
from texloom.plugins.resolve import Describer, choose_descriptor, same_setting
from texloom.tables.writers import FEATURE_TABLE, Rows, joined, writer_for


@dataclass(frozen=True, eq=False)
class Table:
    """What `extract` made. If it went to a file, the rows are there and not here."""

    descriptor: Descriptor
    """Fitted. Pass it to a later `extract` for rows that compare with these."""
    names: list[str] = field(repr=False)
    count: int
    paths: list[str] | None = field(default=None, repr=False)
    objects: list[int] | None = field(default=None, repr=False)
    features: Floats | None = field(default=None, repr=False)


def extract(
    places: Places,
    descriptor: Describer = None,
    *,
    output: PathLike | None = None,
    masks: PathLike | None = None,
    objects: PathLike | None = None,
    calibration: PathLike | None = None,
    save_calibration: PathLike | None = None,
    force: bool = False,
    on_error: OnError = None,
    n_jobs: int | None = None,
    cache: bool = True,
    progress: Progress = silent,
) -> Table:
    """Describe the images in folders, patterns and files.

    Parameters
    ----------
    descriptor
        A name, a descriptor, or a list to join. One that is fitted is used as it is; otherwise a
        copy is fitted on a sample of the images.
    output
        A ``.csv``, ``.parquet`` or ``.npz`` file, to which the rows go as they are made.
    masks, objects
        A folder with a mask, or a label image, for each image; or one file for all of them.
    calibration, save_calibration
        A file from which to take the fitted descriptor, and one in which to save it.
    force
        Replace a file that is not an earlier table or calibration.
    on_error
        Called with the `ImageError` of each image or object that is left out. By default the
        first is raised.
    """
    write = None if output is None else writer_for(Path(output))
    if calibration is not None:
        descriptor = _calibrated(descriptor, calibration)
    chosen = choose_descriptor(descriptor, n_jobs, masked=bool(masks or objects))
    if masks is not None and objects is not None:
        raise TexloomError("give masks or objects, not both: a label image masks what is 0 in it")
    inputs = Inputs.find(places, masks or objects, on_error)
    outputs = [(output, FEATURE_TABLE), (save_calibration, kinds.stored("calibration"))]
    check_outputs(outputs, [*inputs.everything, calibration], force=force)
    images = inputs.images(on_error, read_masked if objects is None else read_with_objects)
    regions = None if objects is None else Objects(inputs.companions)

    def make(extractor: Extractor[Descriptor]) -> Table:
        fitted, names, count = extractor.descriptor, extractor.names, 0

        def counted() -> Iterator[Rows]:
            nonlocal count
            for batch in extractor.describe(images, regions, cache=cache, progress=progress):
                count += len(batch.rows)
                yield Rows([inputs.files[k] for k in batch.indices], batch.objects, batch.rows)
            if not count:
                raise TexloomError(f"none of the {'objects' if objects else 'images'} can be used")

        with together():
            if save_calibration is not None:
                persistence.save_calibration(fitted, save_calibration, force=force)
            if write is None or output is None:
                whole = joined(list(counted()))
                return Table(fitted, names, count, *whole)
            with atomic(output) as draft:
                write(draft, names, counted())
        return Table(fitted, names, count)

    progress("calibrating", 0, len(images))
    return images.with_fitted(chosen, make)


def _calibrated(given: Describer, calibration: PathLike) -> Descriptor:
    fitted = persistence.load_calibration(calibration)
    named = choose_descriptor(given or fitted, None, masked=False)
    if not same_setting(named, fitted):
        raise TexloomError(
            f"{calibration} is for {fitted!r}, not {named!r}; "
            "it holds the descriptor and its parameters, so leave those out"
        )
    return fitted
