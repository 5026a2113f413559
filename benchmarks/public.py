"""The public texture sets, in the folder that TEXLOOM_DATA names."""

import os
from pathlib import Path

import numpy as np

import texloom

DATA = Path(os.environ["TEXLOOM_DATA"]).resolve()
SETS = ("brodatz", "vistex", "outex13", "aerial")


def classes(name: str) -> list[list[Path]]:
    """Each class's files. A Brodatz class is one plate."""
    found: dict[str, list[Path]] = {}
    for path in texloom.find_images(DATA / name):
        key = path.parent.name if name == "aerial" else path.stem.split("_")[0]
        found.setdefault(key, []).append(path)
    return list(found.values())


def labelled(name: str) -> tuple[list[np.ndarray], np.ndarray]:
    """A set's images, and their classes' numbers."""
    groups = classes(name)
    images = [texloom.read_image(path) for group in groups for path in group]
    return images, np.repeat(np.arange(len(groups)), list(map(len, groups)))
