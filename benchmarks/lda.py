"""`lda` beside scikit-learn's, and how well its ridge chooses itself.

python benchmarks/lda.py speed
python benchmarks/lda.py nested
python benchmarks/lda.py ridge TABLE.npz...     # each with features X and labels y
"""

import sys
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from measure import duration, race, table
from texloom.classifiers import LDA, lda

RIDGES = ["auto", 0, 1e-4, 1e-2, 0.1, 1]


def gaussian(classes, each, width, seed=0):
    """Overlapping classes, whose features have a falling spectrum as descriptors' do."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(classes), each)
    rows = 2.5 / width**0.4 * rng.normal(size=(classes, width))[labels]
    rows += rng.normal(size=rows.shape)
    return rows / np.arange(1, width + 1) @ rng.normal(size=(width, width)), labels


def speed():
    def timed(classes, each, width):
        rows, labels = gaussian(classes, each, width)
        times = race(
            {
                "theirs": lambda: LinearDiscriminantAnalysis().fit(rows, labels),
                "fit": lambda: LDA().fit(rows, labels),
                "auto": lambda: LDA().leave_one_out(rows, labels),
                "given": lambda: LDA(ridge=1e-4).leave_one_out(rows, labels),
            },
            seconds=0.2,
        )
        return [f"{len(rows):,} × {width:,}", classes, *map(duration, times.values())]

    header = ["Table", "Classes", "scikit-learn, one fit", "`fit`", "`leave_one_out`"]
    shapes = [(8, 50, 20), (68, 20, 1400), (68, 20, 5000)]
    table([*header, "with a given ridge"], (timed(*shape) for shape in shapes))


def nested():
    def scored(classes, each, width, sets):
        hits = []
        for seed in range(sets):
            rows, labels = gaussian(classes, each, width, seed)
            shuffled = np.random.default_rng(seed).permutation(labels)
            refitted = cross_val_predict(LDA(), rows, labels, cv=LeaveOneOut())
            with mock.patch.object(lda, "_FEW_GROUPS", 0):
                shortcut = LDA().leave_one_out(rows, labels)
            right = np.array([refitted, LDA().leave_one_out(rows, labels), shortcut]) == labels
            hits.append([*right, LDA().leave_one_out(rows, shuffled) == shuffled])
        means = [*np.mean(hits, axis=(0, 2)), 1 / classes]
        return [f"{classes} × {each}", width, *(f"{100 * mean:.1f}" for mean in means)]

    header = ["Classes × images", "Features", "Refitting", "`leave_one_out`", "Its shortcut forced"]
    shapes = [(4, 3, 20, 40), (4, 5, 300, 20), (10, 4, 50, 8), (40, 3, 200, 3), (4, 30, 100, 3)]
    table([*header, "Shuffled labels", "Chance"], (scored(*shape) for shape in shapes))


def ridge(*paths):
    def scored(path):
        with np.load(path) as stored:
            rows, labels = stored["X"], stored["y"]
        found = [np.mean(LDA(ridge=r).leave_one_out(rows, labels) == labels) for r in RIDGES]
        yield [Path(path).stem, "leave-one-out", *(f"{100 * score:.1f}" for score in found)]
        rng, draws = np.random.default_rng(0), []
        for _ in range(5):
            members = (np.flatnonzero(labels == name) for name in np.unique(labels))
            train = np.concatenate([rng.choice(each, 2, replace=False) for each in members])
            rest = np.delete(rows, train, axis=0), np.delete(labels, train)
            draws.append(
                [LDA(ridge=r).fit(rows[train], labels[train]).score(*rest) for r in RIDGES]
            )
        yield ["", "2 a class", *(f"{100 * score:.1f}" for score in np.mean(draws, axis=0))]

    table(["Features", "Training", *map(str, RIDGES)], (r for path in paths for r in scored(path)))


if __name__ == "__main__":
    studies = {"speed": speed, "nested": nested, "ridge": ridge}
    studies[sys.argv[1] if sys.argv[1:] else "speed"](*sys.argv[2:])
