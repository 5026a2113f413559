"""Folders of generated images, and the tables that commands make of them."""

import csv

import numpy as np
import PIL.Image

from texloom import synthetic

CLASSES = ("coral", "moss", "sand")


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels).save(path, **options)
    return path


def labelled(folder, classes=CLASSES, seeds=range(8), side=32):
    """A subfolder for each class."""
    for name in classes:
        for seed in seeds:
            save(folder / name / f"{name}_{seed}.png", synthetic.texture(name, seed, side))
    return folder


def records(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def features(path, keys=1):
    return np.array([list(record.values())[keys:] for record in records(path)], float)
