"""The groups of a data set's samples, from all that links them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from texloom._utils.arrays import Array, Integers
from texloom.datasets import notes as remarks
from texloom.datasets.crops import crops_of_one_image
from texloom.datasets.groups import alike, join
from texloom.datasets.near_duplicates import near_duplicates
from texloom.datasets.samples import Sample
from texloom.images.names import listing


class Grouping(NamedTuple):
    groups: Integers
    duplicates: list[list[str]]
    notes: list[str]


def group_samples(
    samples: list[Sample],
    labels: list[str],
    names: list[str],
    given: Sequence[Mapping[int, str]],
    *,
    tiles: bool,
    split: Array | None,
) -> Grouping:
    """`names` are those of the files, and each of `given` has a group for some of the files."""
    notes: list[str] = []
    of_file: dict[int, list[int]] = defaultdict(list)
    for index, sample in enumerate(samples):
        of_file[sample.file].append(index)
    files = list(of_file.values())
    firsts = [indices[0] for indices in files]
    file_names, file_labels = [names[file] for file in of_file], [labels[p] for p in firsts]

    def hold_together(how: str, found: list[list[int]]) -> list[list[int]]:
        """From sets of files to sets of samples."""
        if found:
            notes.append(remarks.on_held_together(how, remarks.named_sets(file_names, found)))
        return [[index for file in same for index in files[file]] for same in found]

    # Blank tiles are alike by chance, and would chain unrelated images into one group.
    copies = alike(None if sample.is_flat_tile else sample.likeness for sample in samples)
    sets = copies + [same for rule in given for same in alike(rule.get(s.file) for s in samples)]
    if samples[0].sketch is not None:
        found = near_duplicates(np.array([samples[p].sketch for p in firsts]), file_labels)
        found = [s for s in found if len({samples[firsts[file]].file_likeness for file in s}) > 1]
        sets += hold_together("that look like copies", found)
    if tiles and not given:
        sets += _by_source(samples, labels, notes)
    tested = None if split is None else split[firsts] != "train"
    held, parted = crops_of_one_image(
        file_names, file_labels, join(len(samples), sets)[firsts], tested
    )
    sets += hold_together("that are named as crops of one image", held)
    notes += remarks.on_parted_crops(file_names, parted)

    groups, sample_names = join(len(samples), sets), [sample.name for sample in samples]
    notes += remarks.on_copies(sample_names, labels, copies)
    notes += remarks.on_lone_classes(labels, groups)
    return Grouping(groups, [[sample_names[index] for index in same] for same in copies], notes)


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
