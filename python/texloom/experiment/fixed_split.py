"""The protocol whose training and test images are given, in folders or in lists."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from texloom._utils.arrays import Integers
from texloom.datasets import Dataset
from texloom.datasets.sheets import read_text
from texloom.errors import TexloomError
from texloom.experiment.fields import Text
from texloom.experiment.protocols import Protocol, Split
from texloom.images.find import find_images
from texloom.images.formats import SUFFIXES
from texloom.images.names import Finder

_SUFFIX = "|".join(map(re.escape, sorted(SUFFIXES)))
_NAME_AND_LABEL = re.compile(
    rf'"?(.*?(?:{_SUFFIX}))"?(?:[\s,;]+"?(?![\s,;])(.+?)"?)?[\s,;]*', re.IGNORECASE
)


class FixedSplit(Protocol):
    """Train on some given images and test on others."""

    name = "split"
    train: Text | None = None
    """A folder, or a file with an image's name on each line, as Outex's train.txt. By default the
    data set's own train folder."""
    test: Text | None = None
    """The same, for the test images. By default its val and test folders."""

    def labels(self) -> dict[str, list[str]] | None:
        """The files of each label, if the lists give one after every name."""
        if self.train is None or self.test is None:
            return None
        files = defaultdict(list)
        for name, label in _listed(Path(self.train)) + _listed(Path(self.test)):
            if label is None:
                return None
            files[label].append(name)
        return files

    def splits(self, dataset: Dataset, seed: int) -> list[Split]:
        if self.train is None or self.test is None:
            train, test = dataset.given_split()
            return [Split(test, train)]
        finder = Finder(dataset.files, dataset.root)
        train, test = (_samples(Path(side), dataset, finder) for side in (self.train, self.test))
        if unused := len(dataset) - len(np.union1d(train, test)):
            dataset.notes.append(f"{unused} images are in neither list, and were not used.")
        return [Split(test, dataset.without_leaks(train, test))]


def _samples(path: Path, dataset: Dataset, finder: Finder) -> Integers:
    files = set()
    for name, _ in _listed(path):
        if (file := finder.find(name, str(path))) is None:
            dataset.skipped.setdefault(name, f"there is no such image ({path})")
        files.add(file)
    indices = np.flatnonzero([sample.file in files for sample in dataset.samples])
    if not len(indices):
        raise TexloomError(f"{path} names none of the images in {dataset.root}")
    return indices


def _listed(path: Path) -> list[tuple[str, str | None]]:
    """Each name, with the label that follows it on its line."""
    if path.is_dir():
        return [(file.absolute().as_posix(), None) for file in find_images(path)]
    lines = [line for line in map(str.strip, read_text(path).splitlines()) if line.strip(",;")]
    matches = [_NAME_AND_LABEL.fullmatch(line) for line in lines]
    # What comes before the first file's name is a header, or Outex's count of the lines.
    first = next((index for index, match in enumerate(matches) if match), 0)
    pairs = zip(lines[first:], matches[first:], strict=True)
    return [(match[1], match[2]) if match else (line, None) for line, match in pairs]
