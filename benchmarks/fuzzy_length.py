"""How well `fuzzy_entropy` agrees on two parts of one texture, at each `length`.

TEXLOOM_DATA=DIR python benchmarks/fuzzy_length.py
"""

import os
from pathlib import Path

import numpy as np

import texloom
from measure import table

DATA = Path(os.environ["TEXLOOM_DATA"])


def brodatz_crops():
    """Two disjoint crops of each plate, of the paper's size."""
    plates = map(texloom.read_image, sorted(DATA.glob("brodatz/*.gif")))
    return [[plate[at : at + 215, at : at + 215] for at in (105, 320)] for plate in plates]


def first_tiles(name):
    classes = {}
    for path in sorted((DATA / name).glob("c*_*")):
        classes.setdefault(path.name.split("_")[0], []).append(path)
    return [[texloom.read_image(path) for path in paths[:2]] for paths in classes.values()]


def agreement(pairs, length):
    """The correlation of a feature between the two parts, over textures; the mean of the four."""
    if length > len(pairs[0][0]):
        return ""
    first, second = map(
        texloom.descriptor("fuzzy_entropy", length=length).transform, zip(*pairs, strict=True)
    )
    return f"{np.diag(np.corrcoef(first.T, second.T), 4).mean():.2f}"


if __name__ == "__main__":
    sets = {
        "Brodatz": brodatz_crops(),
        "VisTex": first_tiles("vistex"),
        "Outex13": first_tiles("outex13"),
    }
    lengths = [11, 12, 16, 24, 32, 64, 128, 215]
    table(
        ["`length`", *map(str, lengths)],
        ([name, *(agreement(pairs, length) for length in lengths)] for name, pairs in sets.items()),
    )
