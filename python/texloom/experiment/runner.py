"""Running an experiment."""

from __future__ import annotations

import platform
from collections.abc import Callable, Mapping
from importlib import metadata
from typing import Any

from texloom import _core
from texloom._utils.files import PathLike
from texloom._utils.limits import MAX_THREADS
from texloom._utils.progress import Progress, silent
from texloom.datasets import load_dataset
from texloom.datasets.dataset import is_feature_table
from texloom.datasets.groups import lone_classes
from texloom.errors import ImageError, TexloomError
from texloom.experiment.checkpoint import Checkpoint
from texloom.experiment.detection import DetectionResults, run_detection
from texloom.experiment.fixed_split import FixedSplit
from texloom.experiment.output_files import check_detection_folder, check_folder
from texloom.experiment.results import Data, Results
from texloom.experiment.spec import DatasetSection, Spec, read_spec
from texloom.experiment.trial import Trial
from texloom.images.fills import stated_values
from texloom.parallel.ordered import thread_count
from texloom.parallel.processes import Processes
from texloom.plugins import registry


def run(
    spec: PathLike | Mapping[str, Any],
    *,
    data: PathLike | None = None,
    output: PathLike | None = None,
    force: bool = False,
    n_jobs: int | None = None,
    cache: bool = True,
    on_error: Callable[[ImageError], object] | None = None,
    on_scores: Callable[[Results | DetectionResults], object] | None = None,
    progress: Progress = silent,
) -> Results | DetectionResults:
    """Score every descriptor × reducer × classifier of a spec on each of its data sets.

    A combination that fails has an `error` and no score, and the others finish. If all fail,
    the first one's reason is raised.

    Parameters
    ----------
    spec : path or dict
        A YAML file, or the same as a dictionary. A mistake in it raises before any work is done.
    data : path, optional
        Replaces the data set's path. With several data sets, it is the folder that holds them.
    output : path, optional
        A folder for results.json, the CSV files and the report. By default nothing is written.
    force : bool, default False
        Replace files in `output` even if an earlier run did not write them.
    n_jobs : int, optional
        Cores to use; by default all. The numbers do not depend on it.
    cache : bool, default True
        Whether to read and write the feature cache.
    on_error : callable, optional
        Told of each input that is skipped. They are in `Data.skipped` either way.
    on_scores : callable, optional
        Is given the results as soon as there are any, before the files and the report are made.
    progress : callable, optional
        Is told how far each stage of the work has come.

    Returns
    -------
    texloom.experiment.Results
        A result for each combination. A notebook shows them as a table. The detection protocol
        gives `DetectionResults`.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> results = texloom.run({"dataset": "photos", "descriptors": ["lbp", "haralick"]})
    >>> [result.label for result in results.results]
    ['lbp + lda', 'haralick + lda']
    """
    checked = read_spec(spec, data)
    if n_jobs == 0 or (n_jobs or 0) > MAX_THREADS:
        raise TexloomError(f"the number of jobs should be 1 to {MAX_THREADS}, not {n_jobs}")
    jobs = thread_count(n_jobs)
    if "filter_bank" in checked.choices:
        if output is not None:
            check_detection_folder(output, force=force)
        detected = run_detection(checked, _versions(checked), jobs, on_error, progress)
        if on_scores:
            on_scores(detected)
        if output is not None:
            detected.write(output)
        return detected
    if output is not None:
        check_folder(output, checked.inputs, force=force)

    # Every data set is read before any is described, so that a fault in the last shows at once.
    prepared = [_prepare(checked, s, jobs, on_error, progress) for s in checked.datasets]
    versions = _versions(checked)
    inputs = (versions, [trial.fingerprint() for _, trial, _ in prepared])
    with Checkpoint(Processes(jobs, checked.plugins), checked, inputs, keep=cache) as checkpoint:
        scored = [
            r for _, trial, shown in prepared for r in trial.run(checkpoint, jobs, cache, shown)
        ]
    if all(result.error for result in scored):
        raise TexloomError(f"{scored[0].label}: {scored[0].error}")
    results = Results(
        results=scored,
        datasets=[data for data, _, _ in prepared],
        spec=checked.resolved,
        versions=versions,
        title=checked.title,
    )
    if on_scores:
        on_scores(results)
    if output is not None:
        progress("writing the report", 0, 1)
        # Only now, since it brings in the plotting library.
        from texloom.experiment.outputs import write_outputs

        write_outputs(results, output, force=force)
    return results


def _prepare(
    spec: Spec,
    section: DatasetSection,
    jobs: int,
    on_error: Callable[[ImageError], object] | None,
    progress: Progress,
) -> tuple[Data, Trial, Progress]:
    prefix = f"{section.name}: " if len(spec.datasets) > 1 else ""

    def shown(stage: str, done: int, total: int) -> None:
        progress(prefix + stage, done, total)

    def skip(error: ImageError) -> None:
        if on_error:
            on_error(ImageError(error.reason, f"{prefix}{error.image}"))

    protocol = section.protocol
    options = section.model_dump(exclude={"name", "protocol"})
    described = (one.estimator for c in spec.choices["descriptor"] for one in c.candidates)
    options["nodata"] = stated_values(getattr(one, "nodata", None) for one in described)
    try:
        if section.labels is None and isinstance(protocol, FixedSplit):
            options["labels"] = protocol.labels()
        dataset = load_dataset(**options, on_error=skip, n_jobs=jobs, progress=shown)
        if len(lone_classes(dataset.labels, dataset.groups)) == len(set(dataset.labels)):
            raise TexloomError(
                "every class is a single image or group, so none can be both learned and tested; "
                "check labels and groups, or cut each class's one image into tiles"
            )
        told = len(dataset.skipped)
        protocol = spec.settle_protocol(section, dataset)
        splits = protocol.splits(dataset, spec.seed)
    except TexloomError as error:
        raise TexloomError(f"{prefix}{error}") from None
    for name, why in list(dataset.skipped.items())[told:]:
        skip(ImageError(why, name))
    data = Data(
        name=str(section.name),
        protocol=protocol.name,
        protocol_parameters=protocol.model_dump(),
        names=dataset.names,
        labels=dataset.labels,
        groups=dataset.groups,
        load=None if is_feature_table(dataset.root) else dataset.load,
        skipped=dataset.skipped,
        duplicates=dataset.duplicates,
        fingerprint=dataset.fingerprint,
        notes=dataset.notes,
    )
    return data, Trial(spec, dataset, protocol, splits, data), shown


def _versions(spec: Spec) -> dict[str, str]:
    entries = registry.installed().entries
    used = [(kind, choice.setting.name) for kind, all_ in spec.choices.items() for choice in all_]
    plugins = {entries[kind][name].plugin for kind, name in used if name in entries[kind]}
    versions = {"texloom": _core.__version__, "python": platform.python_version()}
    for name in ("numpy", "scipy", "scikit-learn", "pillow", *sorted(plugins - {"texloom"})):
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            versions[name] = "unknown"
    return versions | {file.path: file.digest for file in spec.plugins}
