"""What an experiment saves by computing nothing twice, and what the cache costs.

python benchmarks/experiments.py [cache] [grid] [study]
"""

import itertools
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import PIL.Image
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap, LocallyLinearEmbedding
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import texloom
from measure import core_seconds, duration, main, picture, race, table
from texloom import experiment, synthetic
from texloom.features import Extractor, store

NEIGHBOURS, FOLDS, DIMENSIONS = 10, 2, list(range(1, 11))


def save_textures(folder: Path, each: int, side: int) -> Path:
    for name, seed in itertools.product(synthetic.CLASSES, range(each)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(synthetic.texture(name, seed, side)).save(folder / name / f"{seed}.png")
    return folder


def cache_costs() -> Iterator[list[str]]:
    for name, side, count in [("lbp", 32, 4000), ("lbp", 128, 500), ("haralick", 128, 500)]:
        whole = picture(1024, bands=3)
        corners = np.random.default_rng(0).integers(0, 1024 - side, (count, 2))
        images = np.stack([whole[y : y + side, x : x + side] for y, x in corners])
        descriptor = texloom.descriptor(name, n_jobs=1)

        def describe(*, clear: bool, use: bool, images=images, descriptor=descriptor) -> None:
            if clear:
                store.clear()
            list(Extractor.of(descriptor).describe(images, cache=use))

        best = race(
            {
                "without": lambda: describe(clear=False, use=False),
                "filling": lambda: describe(clear=True, use=True),
                "reading": lambda: describe(clear=False, use=True),
            },
            seconds=0.4,
        )
        yield [f"`{name}`, {side} × {side} RGB", *(duration(t / count) for t in best.values())]


def grid_costs() -> Iterator[list[str]]:
    dataset = save_textures(Path("grid"), each=10, side=128)
    grid = {
        "radii": {"grid": [list(range(1, last + 1)) for last in (4, 5, 6)]},
        "networks": {"grid": [["W"], ["B"], ["W", "B"], ["N"], ["N", "W", "B"]]},
    }
    for what, parameters in [("The largest setting", {}), ("All 15 settings", grid)]:
        spec = {"dataset": dataset, "descriptors": {"multilayer_cn": parameters}}
        spec["classifiers"] = {"lda": {"ridge": 0}}
        seconds = core_seconds(lambda spec=spec: experiment.run(spec, n_jobs=1, cache=False))
        yield [what, duration(seconds)]


def study_costs(each: int) -> Iterator[list[str]]:
    spec = {
        "dataset": save_textures(Path(f"study{each}"), each, side=48),
        "descriptors": "concat",
        "protocol": {"k_fold": {"folds": FOLDS}},
    }
    (first,) = experiment.run(spec, n_jobs=1).results
    features, labels = first.features(), first.data.labels
    grid = {"n_components": {"grid": DIMENSIONS}}
    spec["reducers"] = [{"pca": grid}] + [
        {name: {**grid, "n_neighbors": NEIGHBOURS}}
        for name in ("isomap", "lle", "laplacian_eigenmaps")
    ]
    reducers = [
        PCA(),
        Isomap(n_neighbors=NEIGHBOURS),
        LocallyLinearEmbedding(n_neighbors=NEIGHBOURS),
        # scikit-learn's SpectralEmbedding cannot transform test rows.
        texloom.reducer("laplacian_eigenmaps", n_neighbors=NEIGHBOURS),
    ]
    perceptron = {"learning_rate_init": 0.01, "max_iter": 200}
    ours = ["knn", "naive_bayes", "decision_tree", {"mlp": perceptron}]
    theirs = [
        KNeighborsClassifier(1),
        GaussianNB(),
        DecisionTreeClassifier(random_state=0),
        MLPClassifier(**perceptron, random_state=0),
    ]

    def plain_loop(classifiers: list[object]) -> None:
        for reducer, count, classifier in itertools.product(reducers, DIMENSIONS, classifiers):
            steps = (StandardScaler(), reducer.set_params(n_components=count), StandardScaler())
            folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
            cross_val_score(make_pipeline(*steps, classifier), features, labels, cv=folds)

    three = core_seconds(lambda: plain_loop(theirs[:3]))
    four = three + core_seconds(lambda: plain_loop(theirs[3:]))
    for what, chosen, plain in [("Without `mlp`", ours[:3], three), ("All four", ours, four)]:
        study = spec | {"classifiers": chosen}
        seconds = core_seconds(lambda study=study: experiment.run(study, n_jobs=1))
        began = time.perf_counter()
        experiment.run(study)
        times = (seconds, time.perf_counter() - began)
        ratios = (f"{duration(t)} ({plain / t:.1f}×)" for t in times)
        yield [str(len(labels)), what, duration(plain), *ratios]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(
        cache=lambda: table(["An image", "No cache", "Filling it", "Reading it"], cache_costs()),
        grid=lambda: table(["Table 3", "Time"], grid_costs()),
        study=lambda: table(
            ["Images", "Classifiers", "Plain loop", "texloom, one core", "All cores"],
            (row for each in (20, 80) for row in study_costs(each)),
        ),
    )
