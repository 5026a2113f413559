"""What docs/benchmarks says of each descriptor's accuracy, on the public sets in TEXLOOM_DATA.

python benchmarks/accuracy.py [PART...]
"""

from itertools import chain, combinations
from pathlib import Path

import numpy as np
import PIL.Image
import yaml
from scipy.spatial.distance import cdist
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import texloom
from generated import tiles
from measure import main, table
from public import DATA, classes, labelled

LEAVE_ONE_OUT = [
    ("haralick", {"levels": 32}),
    ("haralick", {}),
    ("haralick", {"distances": [1, 2, 3]}),
    ("glcm", {}),
    ("lbp", {}),
    ("lbp", {"points": 24, "radius": 3}),
    ("lbp", {"points": [8, 16, 24], "radius": [1, 2, 3]}),
    ("hog", {}),
    ("color_stats", {}),
    ("histogram_stats", {}),
    ("gray_cn", {"signed": True}),
    ("gray_cn", {"signed": False}),
]


def leave_one_out():
    """LDA without ridge."""
    sets = {name: labelled(name) for name in ("vistex", "outex13")}

    def row(name, parameters):
        yield f"`{name}` {parameters or ''}"
        for images, labels in sets.values():
            features = texloom.descriptor(name, **parameters).fit_transform(images)
            predicted = texloom.classifier("lda", ridge=0).leave_one_out(features, labels)
            yield f"{100 * np.mean(predicted == labels):.2f}"

    table(["", *sets], (row(*setting) for setting in LEAVE_ONE_OUT))


def multiscale_cn():
    images, labels = map(np.array, labelled("aerial"))
    splits = StratifiedShuffleSplit(10, test_size=0.3, random_state=0)
    classifiers = [
        make_pipeline(StandardScaler(), KNeighborsClassifier(1)),
        texloom.classifier("lda", ridge=1e-4),
    ]
    given, spread = {"thresholds": [0.04, 0.01, 0.003]}, {"quantile": [0.75, 0.5, 0.25]}

    def row(setting):
        scores = []
        for train, test in splits.split(images, labels):
            descriptor = texloom.descriptor("multiscale_cn", **setting).fit(images[train])
            rows = descriptor.transform(images)
            fitted = [classifier.fit(rows[train], labels[train]) for classifier in classifiers]
            scores.append([model.score(rows[test], labels[test]) for model in fitted])
        return setting, *(f"{100 * score:.1f}" for score in np.mean(scores, axis=0))

    table(["", "1-NN", "LDA"], map(row, (given, {}, spread, {"multilayer": True})))


def edge_region():
    plates = [
        PIL.Image.open(path).convert("L").resize((512, 512), PIL.Image.Resampling.BICUBIC)
        for path in sorted((DATA / "brodatz").glob("*.gif"))
    ]
    cut = np.concatenate([tiles(np.array(plate), 128) for plate in plates])
    descriptor = texloom.descriptor("edge_region")
    rows, labels = descriptor.transform(cut), np.arange(len(cut)) // 16
    rng, rates = np.random.default_rng(0), []
    for _ in range(3):
        indexed = np.concatenate([rng.permutation(16) < 8 for _ in plates])
        distances = descriptor.distance(rows[~indexed], rows[indexed])
        coarse = rows[:, descriptor.index_columns]
        ranks = cdist(coarse[~indexed], coarse[indexed]).argsort().argsort()
        found = np.argsort([distances, np.where(ranks < 40, distances, np.inf)])[..., :15]
        rates.append((labels[indexed][found] == labels[~indexed, None]).sum(2).mean(1) / 8)
    table(["All compared", "Two stages"], [[f"{100 * r:.1f}" for r in np.mean(rates, axis=0)]])


def fuzzy_length():
    """How well `fuzzy_entropy` agrees on two parts of one texture, at each `length`."""

    def agreement(pairs, length):
        """The correlation of a feature between the parts, over textures; the mean of the four."""
        if length > len(pairs[0][0]):
            return ""
        descriptor = texloom.descriptor("fuzzy_entropy", length=length)
        first, second = map(descriptor.transform, zip(*pairs, strict=True))
        return f"{np.diag(np.corrcoef(first.T, second.T), 4).mean():.2f}"

    # A plate's parts are two disjoint crops, of the paper's size.
    plates = (texloom.read_image(path) for (path,) in classes("brodatz"))
    sets = {"brodatz": [[p[at : at + 215, at : at + 215] for at in (105, 320)] for p in plates]}
    for name in ("vistex", "outex13"):
        sets[name] = [list(map(texloom.read_image, paths[:2])) for paths in classes(name)]
    lengths = [11, 12, 16, 24, 32, 64, 128, 215]
    rows = ([name, *(agreement(pairs, n) for n in lengths)] for name, pairs in sets.items())
    table(["`length`", *map(str, lengths)], rows)


def fuzzy_categories():
    """Pham's categories two at a time, by the nearest neighbour, with rows and columns apart."""
    spec = Path(__file__).parents[1] / "examples" / "fuzzy_entropy_categories.yaml"
    categories = yaml.safe_load(spec.read_text(encoding="utf-8"))["dataset"]["labels"]
    labels = np.repeat(list(categories), list(map(len, categories.values())))
    paths = [DATA / "brodatz" / f"{name}.gif" for name in chain(*categories.values())]
    pairs = [np.isin(labels, pair) for pair in combinations(categories, 2)]
    nearest = texloom.classifier("knn", standardize=False)

    def row(length):
        descriptor = texloom.descriptor("fuzzy_entropy", length=length)
        features = descriptor.fit_transform(paths)
        yield str(length)
        for direction in "rows", "columns":
            kept = features[:, [direction in name for name in descriptor.get_feature_names_out()]]
            right = [
                nearest.leave_one_out(kept[pair], labels[pair]) == labels[pair] for pair in pairs
            ]
            yield f"{100 * np.mean([one.mean() for one in right]):.1f}"

    table(["`length`", "Rows", "Columns"], map(row, (12, 64, 215, 640)))


def lbp_ties():
    """The share of pixels whose label is not scikit-image's, in its own sample textures."""
    import skimage

    def share(name, points, radius):
        image, inside = getattr(skimage.data, name)(), np.s_[radius:-radius, radius:-radius]
        labels = texloom.descriptor("lbp", points=points, radius=radius).labels(image)[0]
        others = skimage.feature.local_binary_pattern(image, points, radius, "uniform")
        return f"{100 * (labels != others)[inside].mean():.3f}%"

    circles, names = [(8, 1), (16, 2), (24, 3)], ("brick", "grass", "gravel")
    table(
        ["", *map(str, circles)], ([n, *(share(n, *circle) for circle in circles)] for n in names)
    )


if __name__ == "__main__":
    main(leave_one_out, multiscale_cn, edge_region, fuzzy_length, fuzzy_categories, lbp_ties)
