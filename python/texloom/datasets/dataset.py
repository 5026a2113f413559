"""A folder of images as labelled samples, in groups that a fair test keeps whole."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from xxhash import xxh3_128

from texloom._utils.arrays import Array, Floats, Integers
from texloom._utils.files import PathLike
from texloom._utils.progress import Progress, silent
from texloom.base import hashing
from texloom.datasets import feature_table
from texloom.datasets import notes as remarks
from texloom.datasets.clutter import without_clutter
from texloom.datasets.folders import Folders, Order, check_order
from texloom.datasets.grouping import group_samples
from texloom.datasets.labels import NO_FOLDER, Assignment, Rule, What, assign, required
from texloom.datasets.samples import Sample, read_samples
from texloom.errors import ImageError, TexloomError, unknown_name
from texloom.images.image_set import ImageSet
from texloom.images.names import Finder, find_masks, image_names, listing
from texloom.images.pixels import Size
from texloom.images.volume import Volume
from texloom.parallel.ordered import thread_count


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Samples that can all be read, each with a label and a group.

    `load_dataset` makes one. A sample is an image or a tile.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> dataset = texloom.datasets.load_dataset("photos")
    >>> texloom.descriptor("lbp").fit_transform(dataset.images()).shape
    (48, 10)
    """

    root: Path
    files: list[str]
    """Every file that was found, relative to `root`. `Sample.file` counts in these."""
    samples: list[Sample]
    labels: Array
    groups: Integers
    """Samples share a number if the given groups, a source image or copies link them."""
    duplicates: list[list[str]]
    skipped: dict[str, str]
    notes: list[str]
    split: Array | None = None
    """"train", "val" or "test" for each sample, if the folders say so."""
    has_groups: bool = False
    """Whether the user said which images share a source."""
    label_columns: tuple[str, ...] = ()
    """The headings under which a table gave labels or groups. Such columns are never features."""

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def names(self) -> list[str]:
        return [sample.name for sample in self.samples]

    @property
    def fingerprint(self) -> str:
        """A hash of the samples' pixels, labels and groups."""
        digest = xxh3_128(json.dumps([self.labels.tolist(), self.groups.tolist()]).encode())
        digest.update(b"".join(sample.digest for sample in self.samples))
        return digest.hexdigest()

    def features_in(self, table: feature_table.FeatureTable) -> Floats:
        """A row for each sample, without the columns that only restate its label or group."""
        table = table.without(self.label_columns)
        rows = table.rows_for(self.names, None if is_feature_table(self.root) else self.root)
        if (coded := feature_table.code_columns(rows, self.labels)).all() or not coded.any():
            return rows
        named = [repr(table.headings[i] or int(i) + 1) for i in np.flatnonzero(coded)]
        note = f"Not used as features, being a number for each class: the columns {listing(named)}."
        if note not in self.notes:
            self.notes.append(note)
        return rows[:, ~coded]

    def given_split(self) -> tuple[Integers, Integers]:
        """The indices to learn from and to score, by `split`. See `without_leaks`."""
        if self.split is None:
            raise TexloomError(f"{self.root} has no train folder beside a val or test folder")
        test = np.flatnonzero(self.split != "train")
        return self.without_leaks(np.flatnonzero(self.split == "train"), test), test

    def without_leaks(self, train: Integers, test: Integers) -> Integers:
        """`train`, less the samples that share a group with one of `test`. Adds to the notes."""
        leaking = np.isin(self.groups[train], self.groups[test])
        if leaking.all():
            raise TexloomError(
                "every training image is also tested, or is a copy or in the group of one that is"
            )
        if leaking.any():
            names = [self.samples[index].name for index in train[leaking]]
            why = "Not trained on, being copies of test images or in their groups"
            self.notes.append(remarks.naming(why, names))
        train = train[~leaking]
        if unseen := np.setdiff1d(self.labels[test], self.labels[train]).tolist():
            if len(unseen) == len(np.unique(self.labels[test])):
                raise TexloomError(f"no tested class ({listing(unseen)}) has a training image")
            self.notes.append(f"Tested without any training image: {listing(unseen)}.")
        return train

    def images(
        self,
        indices: Iterable[int] | None = None,
        on_error: Callable[[ImageError], object] | None = None,
    ) -> ImageSet:
        """Some samples, by default all, for a descriptor."""
        chosen = self.samples if indices is None else [self.samples[index] for index in indices]
        sources = [sample.source for sample in chosen if sample.source is not None]
        if len(sources) < len(chosen):
            raise TexloomError(f"{self.root} is a table of features, and has no images to describe")
        names, loaders = [s.name for s in chosen], [s.reread for s in chosen]
        return ImageSet(sources, names=names, on_error=on_error, memory=0, loaders=loaders)

    def load(self, index: int) -> Array:
        """One sample's pixels."""
        source = self.images([index]).sources[0]
        image = source() if callable(source) else source
        return image.middle_slice() if isinstance(image, Volume) else image


def load_dataset(
    path: PathLike,
    *,
    labels: Rule | None = None,
    groups: Rule | None = None,
    folders: Order | None = None,
    classes: Sequence[str] | None = None,
    masks: PathLike | None = None,
    resize: Size | None = None,
    tiles: int | None = None,
    nodata: Sequence[float] = (),
    on_error: Callable[[ImageError], object] | None = None,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Label, read and group the images in a folder, or the rows of a table of features.

    Duplicates, near-duplicates and named crops of one image are put in one group. Masks and
    texloom's own outputs among the images are left out.

    Parameters
    ----------
    path : path
        The folder, searched at any depth, or the table.
    labels : str or dict, optional
        "folder" (the default), a pattern on the file's name, a CSV file, or the files by class.
    groups : str or dict, optional
        In the same forms: the specimen, patient or photograph that each image shows.
    folders : {"class/group", "group/class"}, optional
        What two levels of folders are. Without it or `labels`, two levels are refused.
    classes : list of str, optional
        Keep only these classes.
    masks : path, optional
        A folder with a mask for each image.
    resize : int or (int, int), optional
        The shorter side, or the width and height.
    tiles : int, optional
        Cut each image into squares of this side.
    nodata : list of float, optional
        The descriptors' `nodata` values, which `resize` must not blend with their neighbours.
    on_error : callable, optional
        Is called with the `ImageError` of each file that cannot be read or has no label, and of
        each label without a file. They are in `Dataset.skipped` either way.
    n_jobs : int, optional
        Cores to use; by default all. The result does not depend on it.
    progress : callable, optional
        Is told how far each stage of the work has come.

    Returns
    -------
    Dataset
        The samples that can be read.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> len(texloom.datasets.load_dataset("photos", classes=["bark", "sand"]).labels)
    24
    """
    check_order(folders)
    root, skipped = Path(path), dict[str, str]()

    def skip(error: ImageError) -> None:
        skipped[str(error.image)] = error.reason
        if on_error:
            on_error(error)

    table = feature_table.read_feature_table(root) if is_feature_table(root) else None
    names = table.names if table else image_names(root, masks)
    finder = Finder(names, None if table else root)
    if table:
        labels, groups = labels or table.given.get("label"), groups or table.given.get("group")
    usable, notes = (list(range(len(names))), []) if table else without_clutter(root, names)
    layout = Folders.of(names, usable)
    for index in usable:
        if index not in layout.levels:
            skip(ImageError("it is in none of the train, val and test folders", names[index]))
    usable = list(layout.levels)

    if labels:
        labelled = assign(labels, finder, "label")
    else:
        labelled = required(Assignment(layout.classes(folders), NO_FOLDER), finder, "label")
    label_of = _among(labelled, usable, labels, finder, "label", skip)
    if isinstance(labels, Mapping) and (unlisted := len(usable) - len(label_of)):
        notes.append(f"{unlisted} of the {len(usable)} images are not listed, and were not used.")
    indices = _of_classes(label_of, classes)
    grouped = assign(groups, finder, "group") if groups else Assignment()
    group_of = _among(grouped, indices, groups, finder, "group", skip) if groups else {}
    indices = [index for index in indices if not groups or index in group_of]
    given = [rule for rule in (group_of, layout.groups(folders) if folders else {}) if rule]
    label_columns = tuple(filter(None, (labelled.column, grouped.column)))

    if table:
        if masks or resize or tiles:
            raise TexloomError(f"{root} is a table of features: it has no pixels to mask or cut")
        rows = table.without(label_columns).rows
        digests = {index: hashing.of_arrays(rows[index]) for index in indices}
        samples = [Sample(names[p], p, digest, digest, digest) for p, digest in digests.items()]
    else:
        mask_of = find_masks(Path(masks), finder, indices, skip) if masks else {}
        files = {index: root / names[index] for index in indices if not masks or index in mask_of}
        samples = list(
            read_samples(
                files,
                names,
                masks=mask_of,
                resize=resize,
                tiles=tiles,
                nodata=nodata,
                on_error=skip,
                threads=thread_count(n_jobs),
                progress=progress,
            )
        )
    sample_labels = [label_of[sample.file] for sample in samples]
    if len(found := sorted(set(sample_labels))) < 2:
        has = f"only the class {found[0]!r}" if found else "no image that can be used"
        why = "".join(f". For example, {name}: {skipped[name]}" for name in list(skipped)[:1])
        raise TexloomError(f"{root} has {has}; two classes are needed{why}")

    sides = [layout.sides[sample.file] for sample in samples] if layout.sides else []
    split = np.array(sides) if "train" in sides and len(set(sides)) > 1 else None
    numbers, duplicates, more = group_samples(
        samples, sample_labels, names, given, tiles=bool(tiles), split=split
    )
    notes += more
    notes += remarks.on_spellings(found, "label")
    notes += remarks.on_spellings(group_of.values(), "group")
    return Dataset(
        root,
        names,
        samples,
        np.array(sample_labels),
        numbers,
        duplicates,
        skipped,
        notes,
        split=split,
        has_groups=bool(given),
        label_columns=label_columns,
    )


def is_feature_table(path: Path) -> bool:
    return path.suffix.lower() in feature_table.SUFFIXES and not path.is_dir()


def _among(
    found: Assignment,
    indices: Sequence[int],
    rule: Rule | None,
    finder: Finder,
    what: What,
    skip: Callable[[ImageError], None],
) -> dict[int, str]:
    """The values that a rule gave these files. What it missed is skipped."""
    for name, where in found.missing.items():
        skip(ImageError(f"there is no such image ({where})", name))
    # Lists of labels are a way to choose images.
    if what == "group" or not isinstance(rule, Mapping):
        for index in indices:
            if index not in found.values:
                skip(ImageError(f"it has no {what}: {found.lack}", finder.names[index]))
    return {index: found.values[index] for index in indices if index in found.values}


def _of_classes(label_of: Mapping[int, str], classes: Sequence[str] | None) -> list[int]:
    known = dict.fromkeys(label_of.values())
    for name in classes or ():
        if name not in known:
            raise TexloomError(unknown_name("class", name, known))
    return sorted(index for index, label in label_of.items() if not classes or label in classes)
