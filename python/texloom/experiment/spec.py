"""An experiment's spec, checked whole before any work is done."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from texloom._utils.files import PathLike
from texloom.datasets.augmentation import Augmentation
from texloom.datasets.dataset import Dataset, is_feature_table
from texloom.datasets.folders import Order
from texloom.datasets.labels import FOLDER, compile_pattern, table_of
from texloom.errors import TexloomError, unknown_name
from texloom.experiment.choices import MAX_SETTINGS, TABLE, Choice, Entry
from texloom.experiment.document import Document, Location
from texloom.experiment.fields import WHOLE, Section, Text
from texloom.experiment.fixed_split import FixedSplit
from texloom.experiment.protocols import Detection, Holdout, KFold, LeaveOneOut, Protocol, Retrieval
from texloom.plugins import builtin, registry
from texloom.plugins.local import PluginFile
from texloom.plugins.registry import ALL_KINDS, KINDS, Kind, Registry

PROTOCOLS: dict[str, type[Protocol]] = {
    kind.name: kind for kind in (LeaveOneOut, KFold, Holdout, FixedSplit, Retrieval, Detection)
}

Side = Annotated[int, Field(ge=1, le=20_000), WHOLE]
Rule = Text | dict[Text, list[Text]]


class DatasetSection(Section):
    """A set of labelled images."""

    path: Text
    """A folder of images, or a table of features. Relative to the spec; --data overrides it."""
    name: Text | None = None
    """In the results; by default the folder's."""
    labels: Rule | None = None
    """A pattern on the file name, a CSV file, or each class's files. By default the folder."""
    groups: Rule | None = None
    """What no fold may part, in the same forms as labels."""
    folders: Order | None = None
    """Which of two levels of folders is the class, and which the group."""
    classes: Annotated[list[Text], Field(min_length=2)] | None = None
    """The classes to use; by default all."""
    masks: Text | None = None
    """A folder with a mask for each image, of the same name. Black is left out."""
    resize: Side | tuple[Side, Side] | None = None
    """The shorter side, or [width, height]."""
    tiles: Side | None = None
    """The side of the square tiles that each image is cut into, after resizing."""
    protocol: Any = None
    """For this data set, in place of the spec's."""


class SpecSection(Section):
    """A texloom experiment."""

    dataset: Any = None
    datasets: Any = None
    descriptors: Any = None
    reducers: Any = None
    classifiers: Any = None
    filter_banks: Any = None
    """For the detection protocol, in place of the other components."""
    protocol: Any = None
    plugins: Any = None
    """Python files that offer components, relative to the spec. Running the spec runs them."""
    seed: Annotated[int, Field(ge=0, lt=2**32), WHOLE] = 0
    """Of the splits, and of every component that has a random_state."""
    title: Text | None = None
    """Of the report."""
    augment: str | list[str] = "none"
    """The altered copies to train on: none, auto, some kinds, or all but some (no-scale)."""
    augment_strength: Literal["gentle", "strong"] = "gentle"
    """How much of the copies' variance lda expects in a class."""


@dataclass(frozen=True)
class Spec:
    title: str
    seed: int
    datasets: list[DatasetSection]
    """With names, absolute paths, and a `Protocol` each."""
    choices: dict[Kind, list[Choice]]
    resolved: dict[str, Any]
    inputs: list[Path]
    """The files that an output must not replace."""
    plugins: list[PluginFile]
    augmentation: Augmentation
    strength: str

    def settle_protocol(self, section: DatasetSection, dataset: Dataset) -> Protocol:
        """Unless the spec names one, a data set with train and test folders keeps their split."""
        if isinstance(section.protocol, _Unstated) and dataset.split is not None:
            section.protocol = FixedSplit()
            self.resolved["datasets"] = list(map(_written, self.datasets))
        return section.protocol


class _Unstated(LeaveOneOut):
    """The protocol of a spec that names none."""


def read_spec(source: PathLike | Mapping[str, Any], data: PathLike | None = None) -> Spec:
    """Read a YAML file, or the same as Python values. `data` replaces the data set's path or,
    if there are several, is the folder that holds them."""
    if isinstance(source, Mapping):
        document = Document(_plain(source))
    else:
        document = Document.read(Path(source), numeric=[f"{kind}s" for kind in ALL_KINDS])
    with registry.extended() as components:
        return _spec(document, data, components)


def _spec(document: Document, data: PathLike | None, components: Registry) -> Spec:
    top = SpecSection.parse(document.tree, document, ())
    datasets = _datasets(top, document, data)
    listed = [] if top.plugins is None else _items(top.plugins, ("plugins",), document)
    plugins = [_plugin(written, components, document, at) for at, written in listed]

    only_tables = len(datasets) == 1 and is_feature_table(Path(datasets[0].path))
    defaults: dict[Kind, Any] = {
        "descriptor": {TABLE: datasets[0].path} if only_tables else builtin.DEFAULT_DESCRIPTOR,
        "reducer": "none",
        "classifier": builtin.DEFAULT_CLASSIFIER,
    }
    if all(isinstance(dataset.protocol, Retrieval) for dataset in datasets):
        if top.classifiers is not None:
            raise document.error(("classifiers",), "retrieval uses no classifier; remove this")
        del defaults["classifier"]
    if _detects(top, datasets, document):
        defaults = {"filter_bank": builtin.DEFAULT_FILTER_BANK}
    choices: dict[Kind, list[Choice]] = {}
    resolved: dict[str, Any] = {"datasets": list(map(_written, datasets))}
    settings = 1
    for kind, default in defaults.items():
        choices[kind], resolved[f"{kind}s"] = _components(kind, default, top, document)
        settings *= sum(len(choice.candidates) for choice in choices[kind])
        if settings > MAX_SETTINGS:
            message = f"that makes {settings:,} combinations, and the limit is {MAX_SETTINGS:,}"
            raise document.error((f"{kind}s",), message)

    title = top.title or (document.path.stem if document.path else "Experiment")
    inputs = [
        Path(c.setting.parameters["path"]) for c in choices.get("descriptor", ()) if _is_table(c)
    ]
    inputs += [t[0] for d in datasets for t in map(table_of, (d.labels, d.groups, d.path)) if t]
    resolved = {"title": title, **resolved, "seed": top.seed}
    if plugins:
        resolved["plugins"] = [file.path for file in plugins]
    augmentation, strength = _augmentation(top, datasets, choices, document), top.augment_strength
    if "augment" in top.model_fields_set:
        resolved |= {"augment": top.augment, "augment_strength": strength}
    return Spec(
        title, top.seed, datasets, choices, resolved, inputs, plugins, augmentation, strength
    )


def _augmentation(
    top: SpecSection,
    datasets: list[DatasetSection],
    choices: dict[Kind, list[Choice]],
    document: Document,
) -> Augmentation:
    try:
        augmentation = Augmentation.of(top.augment)
    except TexloomError as error:
        raise document.error(("augment",), str(error)) from None
    retrieves = any(isinstance(dataset.protocol, Retrieval) for dataset in datasets)
    if augmentation.kinds and (retrieves or any(map(_is_table, choices["descriptor"]))):
        message = "augment is for classifying images, not for retrieval or a table of features"
        raise document.error(("augment",), message)
    return augmentation


def _detects(top: SpecSection, datasets: list[DatasetSection], document: Document) -> bool:
    """Whether the protocol is detection, which has keys of its own."""
    detects = [isinstance(dataset.protocol, Detection) for dataset in datasets]
    if not any(detects):
        if top.filter_banks is not None:
            raise document.error(("filter_banks",), "filter banks need protocol: detection")
        return False
    if not all(detects):
        raise document.error(("datasets",), "detection and other protocols need a spec each")
    for key in (f"{kind}s" for kind in KINDS if getattr(top, f"{kind}s") is not None):
        raise document.error((key,), f"detection compares filter_banks, and uses no {key}")
    for dataset in datasets:
        for key in sorted(dataset.model_fields_set - {"path", "name", "protocol"}):
            if getattr(dataset, key) is not None:
                at = ("dataset" if top.datasets is None else "datasets",)
                raise document.error(at, f"detection reads MVTec's layout, and takes no {key}")
    return True


def _plugin(written: Any, components: Registry, document: Document, at: Location) -> PluginFile:
    """Load a file, and add what it offers to `components`."""
    if not isinstance(written, str):
        raise document.error(at, "write a plugin as the path of a .py file")
    try:
        file = PluginFile.read((document.folder / Path(written).expanduser()).resolve())
        components.add_file(file)
    except TexloomError as error:
        raise document.error(at, str(error)) from error.__cause__
    return file


def _components(
    kind: Kind, default: Any, top: SpecSection, document: Document
) -> tuple[list[Choice], list[Any]]:
    written = getattr(top, f"{kind}s")
    choices: dict[tuple[str, ...], Choice] = {}
    resolved = []
    for at, item in _items(default if written is None else written, (f"{kind}s",), document):
        entry = Entry(kind, item, document, at, top.seed)
        for choice in entry.choices:
            if kind == "filter_bank" and len(choice.candidates) > 1:
                raise document.error(at, "good images alone cannot tune a bank; use grid")
            keys = (choice.setting.label, *(candidate.key for candidate in choice.candidates))
            if choices.setdefault(keys, choice) is not choice:
                raise document.error(at, f"{choice.setting.label} is listed twice")
        if len(choices) > MAX_SETTINGS:
            raise document.error(at, f"that makes over {MAX_SETTINGS:,} settings, the limit")
        resolved.append(entry.resolved)
    return list(choices.values()), resolved


def _datasets(top: SpecSection, document: Document, data: PathLike | None) -> list[DatasetSection]:
    if top.dataset is not None and top.datasets is not None:
        raise document.error(("datasets",), "give dataset or datasets, not both")
    key = "dataset" if top.datasets is None else "datasets"
    if (written := getattr(top, key)) is None and data is None:
        raise document.error((key,), "the spec needs a data set, as in dataset: {path: FOLDER}")
    items = _items({} if written is None else written, (key,), document)
    shared = _protocol(top.protocol, document, ("protocol",))
    datasets: list[DatasetSection] = []
    for at, item in items:
        item = {"path": item} if isinstance(item, str) else item
        if data is not None and len(items) == 1 and isinstance(item, dict):
            item = {**item, "path": os.fspath(Path(data).absolute())}
        section = DatasetSection.parse(item, document, at)
        root = document.folder / Path(section.path).expanduser()
        if data is not None and len(items) > 1:
            root = Path(data, root.name)
        if not root.exists():
            hint = "" if data else "; a path is relative to the spec, and --data overrides it"
            raise document.error((*at, "path"), f"{root}: no such folder{hint}")
        section.path = os.fspath(root := Path(os.path.abspath(root)))  # noqa: PTH100
        section.name = section.name or (root.stem if root.is_file() else root.name)
        if any(section.name == other.name for other in datasets):
            raise document.error(at, f"two data sets are called {section.name!r}; give one a name")
        _find_files(section, shared, document, at)
        datasets.append(section)
    return datasets


def _find_files(
    section: DatasetSection, shared: Protocol, document: Document, at: Location
) -> None:
    """Make the section's paths absolute, check its patterns, and settle its protocol."""

    def find(path: PathLike, where: Location) -> str:
        for folder in (document.folder, Path(section.path)):
            if (found := folder / Path(path).expanduser()).exists():
                return os.path.abspath(found)  # noqa: PTH100
        raise document.error(where, f"{path} is neither beside the spec nor in {section.path}")

    for key in ("labels", "groups"):
        rule = getattr(section, key)
        if table := table_of(rule):
            column = f"#{table[1]}" if table[1] else ""
            setattr(section, key, find(table[0], (*at, key)) + column)
        elif isinstance(rule, str) and rule != FOLDER:
            try:
                compile_pattern(rule)
            except TexloomError as error:
                raise document.error((*at, key), str(error)) from None
    if section.masks:
        section.masks = find(section.masks, (*at, "masks"))
    protocol, where = shared.model_copy(), Location(("protocol",))
    if section.protocol is not None:
        where = (*at, "protocol")
        protocol = _protocol(section.protocol, document, where)
    if isinstance(protocol, FixedSplit):
        at = (*where, protocol.name)
        if protocol.train and protocol.test:
            protocol.train = find(protocol.train, (*at, "train"))
            protocol.test = find(protocol.test, (*at, "test"))
            # The two folders explain one level, which leaves the other for the classes.
            if not (section.labels or section.folders) and Path(protocol.train).is_dir():
                section.labels = FOLDER
        elif protocol.train or protocol.test:
            raise document.error(at, f"{'test' if protocol.train else 'train'!r} is missing")
    section.protocol = protocol


def _protocol(written: Any, document: Document, at: Location) -> Protocol:
    if not written and not isinstance(written, dict | list):
        return _Unstated()
    if isinstance(written, str):
        written = {written: None}
    if not isinstance(written, dict) or len(written) != 1:
        raise document.error(at, "write a protocol as NAME, or as k_fold: {folds: 10} is written")
    ((name, parameters),) = written.items()
    if name not in PROTOCOLS:
        raise document.error((*at, name), unknown_name("protocol", name, PROTOCOLS))
    return PROTOCOLS[name].parse({} if parameters is None else parameters, document, (*at, name))


def _items(written: Any, at: Location, document: Document) -> list[tuple[Location, Any]]:
    """One item needs no list."""
    if written == []:
        raise document.error(at, f"{at[-1]} is empty; list one or more")
    if isinstance(written, list):
        return [((*at, position), item) for position, item in enumerate(written)]
    return [(at, written)]


def _written(section: DatasetSection) -> dict[str, Any]:
    protocol = {section.protocol.name: section.protocol.model_dump()}
    values = section.model_dump(mode="json", exclude_none=True, exclude={"protocol"})
    return {"name": section.name, **values, "protocol": protocol}


def _is_table(choice: Choice) -> bool:
    return choice.setting.name == TABLE


def _plain(value: Any) -> Any:
    """Python's values as YAML would give them."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value
