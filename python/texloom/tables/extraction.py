"""From a user's files to a table of features."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator
from pathlib import Path

from texloom import persistence
from texloom._utils import kinds
from texloom._utils.files import PathLike, atomic, together
from texloom._utils.outputs import check_outputs
from texloom._utils.progress import Progress, silent
from texloom.descriptors.base import Descriptor
from texloom.errors import TexloomError
from texloom.features import Extractor, Objects
from texloom.features.collection import Collection
from texloom.features.inputs import Inputs, OnError, Places
from texloom.images.formats import POLYGONS, suffix_of
from texloom.images.loaders import FileLoader
from texloom.images.raw_values import RawValues
from texloom.images.sources import read_located, read_with_objects
from texloom.persistence import load_calibration as load_calibration
from texloom.persistence import save_calibration as save_calibration
from texloom.plugins.resolve import Describer, choose_descriptor, same_setting
from texloom.tables.rows import Rows, alike, joined
from texloom.tables.settings import SETTINGS, file_beside, settings_of
from texloom.tables.table import Table
from texloom.tables.writers import FEATURE_TABLE, writer_for


def extract(
    places: Places,
    descriptor: Describer = None,
    *,
    output: PathLike | None = None,
    masks: PathLike | None = None,
    objects: PathLike | None = None,
    layer: str | None = None,
    calibration: PathLike | None = None,
    save_calibration: PathLike | None = None,
    force: bool = False,
    on_error: OnError = None,
    n_jobs: int | None = None,
    cache: bool = True,
    progress: Progress = silent,
) -> Table:
    """Describe the images or volumes in folders, patterns and files.

    Parameters
    ----------
    places
        Folders, patterns and files. A folder of DICOM slices is one volume.
    descriptor
        A name, a descriptor, or a list to join. One that is fitted is used as it is; otherwise a
        copy is fitted on a sample of the images.
    output
        A ``.csv``, ``.parquet`` or ``.npz`` file, to which the rows go as they are made; or for
        polygons a ``.gpkg``. The settings go into it, or beside a CSV as ``NAME.csv.json``.
    masks, objects
        A folder with a mask, or with labels or polygons, for each image; or one file for all.
    layer
        Of a file of polygons that has several.
    calibration, save_calibration
        A file from which to take the fitted descriptor, and one in which to save it. If a range
        of values was learned, it is saved as ``OUTPUT.calibration`` by default.
    force
        Replace a file that is not an earlier table or calibration.
    on_error
        Called with the `ImageError` of each image or object that is left out. By default the
        first is raised.
    n_jobs
        Threads; by default every core.
    cache
        Keep the features on disk, and use those that are there.
    progress
        Called with the name of a step, how much of it is done, and how much there is.

    Returns
    -------
    Table
        The fitted descriptor, the features' names and the settings; and the rows, unless they
        went to `output`.

    Examples
    --------
    >>> import texloom
    >>> _ = texloom.synthetic.write_samples()
    >>> table = texloom.extract("new/bark.png", "radiomics")
    >>> table.features.shape, table.names[0]
    ((1, 136), 'stat_mean')
    """
    write = None if output is None else writer_for(Path(output))
    if calibration is not None:
        descriptor = _calibrated(descriptor, calibration)
    chosen = choose_descriptor(descriptor, n_jobs, masked=bool(masks or objects))
    if masks is not None and objects is not None:
        raise TexloomError("give masks or objects, not both: a label image masks what is 0 in it")
    inputs = Inputs.find(places, masks or objects, on_error)
    are_polygons = objects and all(suffix_of(f.name) in POLYGONS for f in inputs.companions)
    if output is not None and Path(output).suffix.lower() == ".gpkg" and not are_polygons:
        raise TexloomError(f"{output}: a GeoPackage needs polygons, given with --objects")
    beside = None if output is None else file_beside(Path(output))
    outputs = [(output, FEATURE_TABLE), (save_calibration, kinds.stored("calibration"))]
    check_outputs([*outputs, (beside, SETTINGS)], [*inputs.everything, calibration], force=force)
    images = _images(inputs, chosen, objects is not None, layer, on_error)
    regions = None
    if objects is not None:
        regions = Objects(inputs.companions, list(map(Path, inputs.files)), layer)

    def make(extractor: Extractor[Descriptor]) -> Table:
        fitted, names, count = extractor.descriptor, extractor.names, 0
        settings = settings_of(fitted, "objects" if objects else "masks" if masks else "images")

        def counted() -> Iterator[Rows]:
            nonlocal count
            for batch in extractor.describe(images, regions, cache=cache, progress=progress):
                count += len(batch.rows)
                yield Rows.of(batch, inputs.files)
            if not count:
                raise TexloomError(f"none of the {'objects' if objects else 'images'} can be used")

        kept = save_calibration
        if output is not None and not (kept or calibration) and fitted.calibration_.curves:
            kept = f"{output}.calibration"
            check_outputs([(kept, kinds.stored("calibration"))], inputs.everything, force=force)
        with together():
            if kept is not None:
                persistence.save_calibration(fitted, kept, force=force)
            if write is None or output is None:
                return Table.of(fitted, names, settings, joined(list(counted())))
            with atomic(output) as draft:
                write(draft, names, alike(counted()), settings)
            if beside is not None:
                with atomic(beside) as draft:
                    draft.write_text(json.dumps(settings, indent=2) + "\n")
        return Table(fitted, names, count, settings, calibration=kept)

    progress("calibrating", 0, len(images))
    return images.with_fitted(chosen, make)


def _images(
    inputs: Inputs, descriptor: Descriptor, are_objects: bool, layer: str | None, on_error: OnError
) -> Collection:
    if isinstance(raw := descriptor.input_calibration(), RawValues) and raw.spacing:
        if not inputs.companions:
            loaders = [FileLoader(read_located, file) for file in inputs.files]
            return Collection(loaders, names=inputs.files, on_error=on_error)
        return inputs.images(on_error, functools.partial(read_located, masks=not are_objects))
    if are_objects:
        return inputs.images(on_error, functools.partial(read_with_objects, layer=layer))
    return inputs.images(on_error)


def _calibrated(given: Describer, calibration: PathLike) -> Descriptor:
    fitted = persistence.load_calibration(calibration)
    named = choose_descriptor(given or fitted, None, masked=False)
    if not same_setting(named, fitted):
        raise TexloomError(
            f"{calibration} is for {fitted!r}, not {named!r}; "
            "it holds the descriptor and its parameters, so leave those out"
        )
    return fitted
