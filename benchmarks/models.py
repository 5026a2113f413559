"""Trained models: speed, the reliability of the confidence, and the novelty flag.

    python benchmarks/models.py [speed] [scale] [confidence] [novelty] [mistakes]

The images come from TEXLOOM_DATA.
"""

import functools
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import texloom
from measure import TEXLOOM, duration, main, race, run, table, times
from public import DATA, labelled
from robustness import ALTERATIONS, splits
from texloom.evaluation.metrics import Reliability
from texloom.models.profile import LEAST_BATCH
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


def scale():
    """Very many classes, and very many images, of 32 × 32 noise."""

    def row(classes, each):
        random, root = np.random.default_rng(0), Path(f"{classes}-classes")
        for label in range(classes):
            (root / str(label)).mkdir(parents=True)
            noise = random.integers(10, 90) * random.random((each, 32, 32, 3), np.float32)
            for number, pixels in enumerate(np.uint8(random.integers(40, 160, 3) + noise)):
                (root / f"{label}/{number}.ppm").write_bytes(b"P6 32 32 255\n" + pixels.tobytes())
        extract = run(*TEXLOOM, "extract", root, "--no-cache", "-o", f"{root}.npz")[0]
        seconds, megabytes = run(*TEXLOOM, "train", root, "--no-cache", "-o", "model")
        return (
            f"{classes:,}",
            f"{classes * each:,}",
            times(seconds / extract),
            f"{megabytes:.0f} MB",
        )

    table(
        ["Classes", "Images", "`train` over `extract`", "Memory"], [row(2000, 4), row(10, 10_000)]
    )


@functools.cache
def described(name):
    images, labels = labelled(name)
    descriptor = texloom.descriptor(builtin.DEFAULT_TRAINING_DESCRIPTOR).fit(images)
    return descriptor, descriptor.transform(images), labels


def confidence():
    """Each half of a set is predicted by a model that was trained, and calibrated, on the other."""

    def row(name, classifier):
        descriptor, rows, labels = described(name)
        chance, own, right = np.empty((3, len(rows)))
        for train, test in StratifiedKFold(2, shuffle=True, random_state=1).split(rows, labels):
            model = texloom.Model.fit(
                descriptor, rows[train], labels[train], classifier=classifier, folds=5
            )
            found = model.predict_rows(rows[test])
            chance[test], right[test] = found.confidence, found.labels == labels[test]
            own[test] = model.pipeline.classify(rows[test])[1].max(axis=1)
        shares = (
            right.mean(),
            chance.mean(),
            *(Reliability.of(right, c).error for c in (chance, own)),
        )
        sure = chance >= 0.9
        of_sure = f"{right[sure].mean():.1%} of {sure.sum()}" if sure.any() else "none"
        return name, f"`{classifier}`", *(f"{share:.1%}" for share in shares), of_sure

    header = ["Set", "Classifier", "Right", "Mean confidence", "Gap", "Classifier's own gap"]
    pairs = [("aerial", name) for name in ("lda", "knn", "naive_bayes", "svm")]
    table([*header, "Right at 0.9 or more"], (row(*pair) for pair in pairs))


def novelty():
    """Each quarter of the classes is kept from training in turn, with a quarter of the others'."""

    def row(name):
        descriptor, rows, labels = described(name)
        folds = StratifiedKFold(4, shuffle=True, random_state=1).split(rows, labels)
        scores, chances, is_new = [], [], []
        for turn, (train, _) in enumerate(folds):
            train = train[labels[train] % 4 != turn]
            test = np.delete(np.arange(len(rows)), train)
            found = texloom.Model.fit(
                descriptor, rows[train], labels[train], folds=5, cautious=False
            ).predict_rows(rows[test])
            scores.append(found.novelty)
            chances.append(found.confidence)
            is_new.append(labels[test] % 4 == turn)
        score, chance, new = map(np.concatenate, (scores, chances, is_new))
        shares = ((score[new] > 1).mean(), (score[~new] > 1).mean(), chance[new].mean())
        return name, *(f"{share:.1%}" for share in shares), f"{roc_auc_score(new, score):.3f}"

    header = ["Set", "New classes flagged", "Known ones flagged", "Mean confidence on new", "AUC"]
    table(header, map(row, ("aerial", "vistex")))


def mistakes(name=None, step=2):
    """The share that is wrong, unflagged and above 0.9 in confidence, with default settings.

    Images are judged a few at a time, so that no confidence is lowered for its batch.
    """

    def column(name):
        images, labels, known = splits(name)
        found, scores = {how: [] for how in ALTERATIONS}, []
        for own in known if name == "materials" else known[:1]:
            model = texloom.train([images[i] for i in np.flatnonzero(own)], labels[own])
            scores.append((model.evaluation.accuracy, model.evaluation.cautious_accuracy))
            for how, alter in ALTERATIONS.items():
                tested = np.flatnonzero(~own)[:: 1 if how == "none" else step]
                for few in np.split(tested, range(LEAST_BATCH - 1, len(tested), LEAST_BATCH - 1)):
                    said = model.predict([alter(images[i]) for i in few])
                    found[how].append([said.labels == labels[few], said.novel, said.confidence])
        cells = []
        for parts in found.values():
            right, novel, chance = np.hstack(parts)
            cells.append(np.mean((right == 0) & (novel == 0) & (chance > 0.9)))
        right, novel, chance = np.hstack(found["none"])
        return [*np.mean(scores, axis=0), right.mean(), chance.mean(), novel.mean(), *cells]

    names = [name] if name else ["materials", "eurosat", "aerial", "outex13"]
    rows = ["Printed accuracy", "Cautious accuracy", "Right", "Mean confidence", "Flagged"]
    rows += [f"Confident mistakes: {how}" for how in ALTERATIONS]
    shares = np.transpose([column(name) for name in names])
    table(
        ["", *names],
        ([row, *(f"{x:.1%}" for x in xs)] for row, xs in zip(rows, shares, strict=True)),
    )


if __name__ == "__main__":
    main(speed, scale, confidence, novelty, mistakes)
