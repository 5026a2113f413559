"""The accuracy of gray_cn, multiscale_cn and edge_region on the public sets in TEXLOOM_DATA."""

import os
from pathlib import Path

import numpy as np
import PIL.Image
from scipy.spatial.distance import cdist
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import texloom
from measure import table

DATA = Path(os.environ["TEXLOOM_DATA"])


def gray_cn():
    for name in ("vistex", "outex13"):
        paths = sorted((DATA / name).glob("c*_*"))
        labels = np.array([path.name.split("_")[0] for path in paths])
        images = [texloom.read_image(path) for path in paths]
        for signed in (True, False):
            features = texloom.descriptor("gray_cn", signed=signed).transform(images)
            predicted = texloom.classifier("lda", ridge=0).leave_one_out(features, labels)
            yield name, signed, f"{100 * np.mean(predicted == labels):.2f}"


def multiscale_cn():
    paths = sorted((DATA / "aerial").glob("*/*"))
    labels = np.array([path.parent.name for path in paths])
    images = np.stack([texloom.read_image(path) for path in paths])
    splits = StratifiedShuffleSplit(10, test_size=0.3, random_state=0)
    classifiers = [
        make_pipeline(StandardScaler(), KNeighborsClassifier(1)),
        texloom.classifier("lda", ridge=1e-4),
    ]
    given, spread = {"thresholds": [0.04, 0.01, 0.003]}, {"quantile": [0.75, 0.5, 0.25]}
    for setting in (given, {}, spread, {"multilayer": True}):
        scores = []
        for train, test in splits.split(images, labels):
            descriptor = texloom.descriptor("multiscale_cn", **setting).fit(images[train])
            rows = descriptor.transform(images)
            fitted = [classifier.fit(rows[train], labels[train]) for classifier in classifiers]
            scores.append([model.score(rows[test], labels[test]) for model in fitted])
        yield setting, *(f"{100 * score:.1f}" for score in np.mean(scores, axis=0))


def edge_region():
    plates = [
        PIL.Image.open(path).convert("L").resize((512, 512), PIL.Image.Resampling.BICUBIC)
        for path in sorted((DATA / "brodatz").glob("*.gif"))
    ]
    tiles = np.reshape(plates, (-1, 4, 128, 4, 128)).swapaxes(2, 3).reshape(-1, 128, 128, 1)
    descriptor = texloom.descriptor("edge_region")
    rows, labels = descriptor.transform(tiles), np.arange(len(tiles)) // 16
    rng, rates = np.random.default_rng(0), []
    for _ in range(3):
        indexed = np.concatenate([rng.permutation(16) < 8 for _ in plates])
        distances = descriptor.distance(rows[~indexed], rows[indexed])
        coarse = rows[:, descriptor.index_columns]
        ranks = cdist(coarse[~indexed], coarse[indexed]).argsort().argsort()
        found = np.argsort([distances, np.where(ranks < 40, distances, np.inf)])[..., :15]
        rates.append((labels[indexed][found] == labels[~indexed, None]).sum(2).mean(1) / 8)
    yield [f"{100 * rate:.1f}" for rate in np.mean(rates, axis=0)]


if __name__ == "__main__":
    table(["`gray_cn`", "signed", "LDA"], gray_cn())
    table(["`multiscale_cn`", "1-NN", "LDA"], multiscale_cn())
    table(["`edge_region`, all compared", "two stages"], edge_region())
