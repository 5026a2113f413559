"""Accuracy on new specimens and on altered images, and what it costs.

    python benchmarks/robustness.py [accuracy[=SETTING]] [alterations] [unseen] [speed]

SETTING is one of default, plain, deep, int8, timm and auto; the last four need plugins/deep. The
images come from TEXLOOM_DATA. Test images are altered by OpenCV, not by the code that augments.
"""

import functools
import resource
import subprocess

import cv2
import numpy as np

import texloom
from measure import TEXLOOM, main, table, times
from public import DATA

SETTINGS = {
    "default": {},
    "plain": {"descriptor": "ring_cn", "augment": "none"},
    "deep": {"descriptor": "deep", "augment": "none"},
    "int8": {"descriptor": {"deep": {"precision": "int8"}}, "augment": "none"},
    "timm": {"descriptor": {"deep": {"size": 224, "blocks": "last"}}, "augment": "none"},
    "auto": {"descriptor": "auto"},
}


def warped(image, angle=0, shift=0):
    matrix = cv2.getRotationMatrix2D(np.divide(image.shape[1::-1], 2) - 0.5, angle, 1)
    matrix[:, 2] += shift
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def levels(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


ALTERATIONS = {
    "none": lambda image: image,
    "blur of 0.7 pixels": lambda image: cv2.GaussianBlur(image, (0, 0), 0.7),
    "shift of half a pixel": lambda image: warped(image, shift=0.5),
    "scale of 0.7": lambda image: cv2.resize(image, None, None, 0.7, 0.7, cv2.INTER_AREA),
    "turn of 30°": lambda image: warped(image, angle=30),
    "exposure of 0.75": lambda image: levels(image * 0.75),
    "cast of 8%": lambda image: levels(image * [1.08, 1, 0.92]),
    "noise of 4 levels": lambda image: levels(np.random.default_rng(0).normal(image, 4)),
    "JPEG at 60": lambda image: cv2.imdecode(
        cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 60])[1], cv2.IMREAD_COLOR
    )[..., ::-1],
}


@functools.cache
def splits(name):
    """The images, their labels, and which of them each split trains on."""
    paths = texloom.find_images(DATA / name)
    parts = [path.relative_to(DATA / name).parts for path in paths]
    labels = np.array([part[0] if part[1:] else part[0].split("_")[0] for part in parts])
    images = [texloom.read_image(path) for path in paths]
    if name == "materials":
        specimens = np.array([part[1] for part in parts])
        return images, labels, [specimens != held for held in np.unique(specimens)]
    random, half = np.random.default_rng(0), np.zeros(len(labels), bool)
    for label in np.unique(labels):
        own = random.permutation(np.flatnonzero(labels == label))
        half[own[: len(own) // 2]] = True
    return images, labels, [half, ~half]


@functools.cache
def models(name, setting):
    images, labels, known = splits(name)
    # Folds decide the printed score and the confidence, and not the labels.
    options = {"folds": 2, **SETTINGS[setting]}
    return [
        texloom.train([images[i] for i in np.flatnonzero(own)], labels[own], **options)
        for own in known
    ]


def right(name, setting, alteration="none"):
    images, labels, known = splits(name)
    hits = []
    for model, own in zip(models(name, setting), known, strict=True):
        tested = [ALTERATIONS[alteration](images[i]) for i in np.flatnonzero(~own)]
        found = model.predict_batches(tested, cache=True)
        hits.append(np.concatenate([part.labels for _, part in found]) == labels[~own])
    return f"{100 * np.concatenate(hits).mean():.1f}"


def accuracy(*settings):
    settings = settings or ("plain", "default")
    rows = [(name, "none") for name in ("materials", "eurosat", "outex13")]
    rows.append(("outex13", "blur of 0.7 pixels"))
    table(
        ["Set", "Alteration", *settings],
        ((name, how, *(right(name, one, how) for one in settings)) for name, how in rows),
    )


def alterations(name="outex13"):
    table(
        [name, "plain", "default"],
        ((how, right(name, "plain", how), right(name, "default", how)) for how in ALTERATIONS),
    )


def unseen():
    """On a set that had no part in designing the jets or the augmentation."""
    alterations("aerial")


def speed():
    """Processor time of whole commands on one thread, with an empty cache."""

    def seconds(*arguments):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([*TEXLOOM, *arguments, "-j", "1"], check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    def row(name, *labels):
        train = ("train", DATA / name, *labels, "--no-cache", "-o", "model")
        predict = ("predict", "model", DATA / name, "-o", "labels.csv")
        plain = seconds(*train, "-d", "ring_cn", "--augment", "none"), seconds(*predict)
        default = seconds(*train), seconds(*predict)
        pairs = zip(plain, default, strict=True)
        return name, *(f"{ours:.1f} s ({times(ours / theirs)})" for theirs, ours in pairs)

    sets = [("materials", "--folders", "class/group"), ("eurosat",)]
    table(["Set", "`train` (over plain)", "`predict` (over plain)"], (row(*one) for one in sets))


if __name__ == "__main__":
    main(accuracy, alterations, unseen, speed)
