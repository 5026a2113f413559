"""A folder of images as labelled samples, in groups that a fair test keeps whole."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from xxhash import xxh3_128

from texloom._utils.arrays import Array, Integers
from texloom._utils.files import PathLike
from texloom._utils.progress import Progress, silent
from texloom.base import hashing
from texloom.datasets import feature_table
from texloom.datasets import notes as remarks
from texloom.datasets.groups import alike, join
from texloom.datasets.labels import FOLDER, Rule, What, assign
from texloom.datasets.near_duplicates import near_duplicates
from texloom.datasets.samples import Sample, read_samples
from texloom.errors import ImageError, TexloomError, unknown_name
from texloom.images.image_set import ImageSet
from texloom.images.names import Finder, find_masks, image_names, listing
from texloom.images.pixels import Size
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

    def images(
        self,
        places: Iterable[int] | None = None,
        on_error: Callable[[ImageError], object] | None = None,
    ) -> ImageSet:
        """Some samples, by default all, for a descriptor."""
        chosen = self.samples if places is None else [self.samples[place] for place in places]
        sources = [sample.source for sample in chosen if sample.source is not None]
        if len(sources) < len(chosen):
            raise TexloomError(f"{self.root} is a table of features, and has no images to describe")
        names, loaders = [s.name for s in chosen], [s.reread for s in chosen]
        return ImageSet(sources, names=names, on_error=on_error, memory=0, loaders=loaders)

    def load(self, place: int) -> Array:
        """One sample's pixels."""
        source = self.images([place]).sources[0]
        return source() if callable(source) else source


def load_dataset(
    path: PathLike,
    *,
    labels: Rule | None = None,
    groups: Rule | None = None,
    classes: Sequence[str] | None = None,
    masks: PathLike | None = None,
    resize: Size | None = None,
    tiles: int | None = None,
    on_error: Callable[[ImageError], object] | None = None,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Label, read and group the images in a folder, or the rows of a table of features.

    Duplicates and near-duplicates are put in one group.

    Parameters
    ----------
    path : path
        The folder, searched at any depth, or the table.
    labels : str or dict, optional
        "folder" (the default), a pattern on the file's name, a CSV file, or the files by class.
    groups : str or dict, optional
        In the same forms: the specimen, patient or photograph that each image shows.
    classes : list of str, optional
        Keep only these classes.
    masks : path, optional
        A folder with a mask for each image.
    resize : int or (int, int), optional
        The shorter side, or the width and height.
    tiles : int, optional
        Cut each image into squares of this side.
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
    label_of = _assign(labels or FOLDER, finder, "label", range(len(names)), skip)
    notes = []
    if isinstance(labels, Mapping) and (unlisted := len(names) - len(label_of)):
        notes.append(f"{unlisted} of the {len(names)} images are not listed, and were not used.")
    places = _of_classes(label_of, classes)
    group_of = _assign(groups, finder, "group", places, skip) if groups else {}
    places = [place for place in places if not groups or place in group_of]

    if table:
        if masks or resize or tiles:
            raise TexloomError(f"{root} is a table of features: it has no pixels to mask or cut")
        digests = {place: hashing.of_arrays(table.rows[place]) for place in places}
        samples = [Sample(names[p], p, digest, digest, digest) for p, digest in digests.items()]
    else:
        mask_of = find_masks(Path(masks), finder, places, skip) if masks else {}
        files = {place: root / names[place] for place in places if not masks or place in mask_of}
        samples = list(
            read_samples(
                files,
                names,
                masks=mask_of,
                resize=resize,
                tiles=tiles,
                on_error=skip,
                threads=thread_count(n_jobs),
                progress=progress,
            )
        )
    sample_labels = [label_of[sample.file] for sample in samples]
    if len(found := sorted(set(sample_labels))) < 2:
        has = f"only the class {found[0]!r}" if found else "no image that can be used"
        why = "".join(f". Take {name}: {skipped[name]}" for name in list(skipped)[:1])
        raise TexloomError(f"{root} has {has}; two classes are needed{why}")

    altered = [] if table else _altered_copies(samples, sample_labels, names, notes)
    # Blank tiles are alike by chance, and would chain unrelated images into one group.
    copies = alike(None if sample.is_flat_tile else sample.likeness for sample in samples)
    sets = copies + altered + alike(group_of.get(sample.file) for sample in samples)
    if tiles and not groups:
        sets += _by_source(samples, sample_labels, notes)
    numbers = join(len(samples), sets)
    duplicates = [[samples[place].name for place in same] for same in copies]
    notes += remarks.on_copies([sample.name for sample in samples], sample_labels, copies)
    notes += remarks.on_lone_classes(sample_labels, numbers)
    notes += remarks.on_spellings(found, "label")
    notes += remarks.on_spellings(group_of.values(), "group")
    notes += remarks.on_nesting(names[place] for place in places) if labels is None else ()
    return Dataset(
        root, names, samples, np.array(sample_labels), numbers, duplicates, skipped, notes
    )


def is_feature_table(path: Path) -> bool:
    return path.suffix.lower() in feature_table.SUFFIXES and not path.is_dir()


def _assign(
    rule: Rule,
    finder: Finder,
    what: What,
    places: Iterable[int],
    skip: Callable[[ImageError], None],
) -> dict[int, str]:
    found = assign(rule, finder, what)
    for name, where in found.missing.items():
        skip(ImageError(f"there is no such image ({where})", name))
    # Lists of labels are a way to choose images.
    if what == "group" or not isinstance(rule, Mapping):
        for place in places:
            if place not in found.values:
                skip(ImageError(f"it has no {what}: {found.lack}", finder.names[place]))
    return found.values


def _of_classes(label_of: Mapping[int, str], classes: Sequence[str] | None) -> list[int]:
    known = dict.fromkeys(label_of.values())
    for name in classes or ():
        if name not in known:
            raise TexloomError(unknown_name("class", name, known))
    return sorted(place for place, label in label_of.items() if not classes or label in classes)


def _altered_copies(
    samples: list[Sample], labels: list[str], names: list[str], notes: list[str]
) -> list[list[int]]:
    """The samples of files that look like copies of one picture, though their pixels differ."""
    of_file: dict[int, list[int]] = defaultdict(list)
    for place, sample in enumerate(samples):
        of_file[sample.file].append(place)
    files = list(of_file.values())
    firsts = [samples[places[0]] for places in files]
    sketched = np.array([sample.sketch for sample in firsts])
    found = near_duplicates(sketched, [labels[places[0]] for places in files])
    found = [same for same in found if len({firsts[file].file_likeness for file in same}) > 1]
    if found:
        named = [" = ".join(names[firsts[file].file] for file in same[:4]) for same in found]
        notes.append(remarks.on_held_together("that look like copies", named))
    return [[place for file in same for place in files[file]] for same in found]


def _by_source(samples: list[Sample], labels: list[str], notes: list[str]) -> list[list[int]]:
    """Each image's tiles, unless it is the only one of its class."""
    sources: dict[str, set[bytes]] = defaultdict(set)
    for sample, label in zip(samples, labels, strict=True):
        sources[label].add(sample.file_likeness)
    lone = [label for label, digests in sources.items() if len(digests) == 1]
    if len(lone) < len(sources):
        notes.append("The tiles of one image were kept together, in training or in testing.")
    if lone:
        which = "Every class has" if len(lone) == len(sources) else f"{listing(lone)}: each has"
        notes.append(
            f"{which} one source image, so its tiles were both trained on and tested. "
            "That flatters every method."
        )
    return alike(
        sample.file_likeness if len(sources[label]) > 1 else None
        for sample, label in zip(samples, labels, strict=True)
    )
