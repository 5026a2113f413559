"""Trained models: speed, the reliability of the confidence, and the novelty flag.

    python benchmarks/models.py [speed] [confidence] [novelty]

The images come from TEXLOOM_DATA.
"""

import functools
import sys

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import texloom
from measure import TEXLOOM, duration, main, race, run, table
from public import DATA, labelled
from texloom.plugins import builtin


def speed():
    image = DATA / "outex13/c001_001.png"
    train = ("train", image.parent, "--labels", r"(c\d+)_", "-o", "model")
    times = {"`texloom train` on Outex13, empty cache": run(*TEXLOOM, *train)[0]}
    commands = {
        "`texloom --help`": (*TEXLOOM, "--help"),
        "`import sklearn`": (sys.executable, "-c", "import sklearn"),
        "`texloom predict` on one image": (*TEXLOOM, "predict", "model", image, "-o", "out.csv"),
    }
    turns = [[run(*command)[0] for command in commands.values()] for _ in range(4)]
    times |= zip(commands, np.min(turns, axis=0), strict=True)
    model, pixels = texloom.load_model("model"), texloom.read_image(image)
    calls = {
        "`load_model`": lambda: texloom.load_model("model"),
        "`predict_one`, 128 × 128 array": lambda: model.predict_one(pixels),
        "`predict_one`, 128 × 128 PNG": lambda: model.predict_one(image),
    }
    times |= race(calls, seconds=0.3)
    table(["What", "Time"], [(name, duration(seconds)) for name, seconds in times.items()])


@functools.cache
def described(name):
    images, labels = labelled(name)
    descriptor = texloom.descriptor().fit(images)
    return descriptor, descriptor.transform(images), labels


def calibration_error(confidence, right):
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def confidence():
    """Each half of a set is predicted by a model that was trained, and calibrated, on the other."""

    def row(name, classifier):
        descriptor, rows, labels = described(name)
        chance, own, right = np.empty((3, len(rows)))
        for train, test in StratifiedKFold(2, shuffle=True, random_state=1).split(rows, labels):
            model = texloom.Model.fit(descriptor, rows[train], labels[train], classifier=classifier)
            found = model.predict_rows(rows[test])
            chance[test], right[test] = found.confidence, found.labels == labels[test]
            own[test] = model.pipeline.classify(rows[test])[1].max(axis=1)
        shares = (
            right.mean(),
            chance.mean(),
            *(calibration_error(c, right) for c in (chance, own)),
        )
        sure = chance >= 0.9
        of_sure = f"{right[sure].mean():.1%} of {sure.sum()}" if sure.any() else "none"
        return name, f"`{classifier}`", *(f"{share:.1%}" for share in shares), of_sure

    header = ["Set", "Classifier", "Right", "Mean confidence", "Gap", "Classifier's own gap"]
    pairs = [(name, c) for name in ("aerial", "outex13") for c in builtin.texloom_classifiers()]
    table([*header, "Right at 0.9 or more"], (row(*pair) for pair in pairs))


def novelty():
    """Each quarter of the classes is kept from training in turn, with a quarter of the others'."""

    def row(name):
        descriptor, rows, labels = described(name)
        splits = StratifiedKFold(4, shuffle=True, random_state=1).split(rows, labels)
        scores, chances, is_new = [], [], []
        for turn, (train, _) in enumerate(splits):
            train = train[labels[train] % 4 != turn]
            test = np.delete(np.arange(len(rows)), train)
            found = texloom.Model.fit(descriptor, rows[train], labels[train]).predict_rows(
                rows[test]
            )
            scores.append(found.novelty)
            chances.append(found.confidence)
            is_new.append(labels[test] % 4 == turn)
        score, chance, new = map(np.concatenate, (scores, chances, is_new))
        shares = ((score[new] > 1).mean(), (score[~new] > 1).mean(), chance[new].mean())
        return name, *(f"{share:.1%}" for share in shares), f"{roc_auc_score(new, score):.3f}"

    header = ["Set", "New classes flagged", "Known ones flagged", "Mean confidence on new", "AUC"]
    table(header, map(row, ("aerial", "outex13", "vistex")))


if __name__ == "__main__":
    main(speed, confidence, novelty)
