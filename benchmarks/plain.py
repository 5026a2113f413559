"""The scripts that a user would write in place of each command, with uniform LBP as the texture.

    python benchmarks/plain.py JOB ARGUMENT...

A job imports what it needs and returns its work, whose time alone goes to ``plain.seconds``. Files
are described by a process for each core.
"""

import csv
import multiprocessing
import pickle
import sys
import time
from pathlib import Path

import numpy as np
import PIL.Image
from skimage.feature import local_binary_pattern

CODES = 10
SUFFIXES = (".png", ".jpg", ".tif")
DEFLATE = {"compression": "zlib", "compressionargs": {"level": 1}}


def codes(path):
    gray = np.asarray(PIL.Image.open(path).convert("L"))
    return local_binary_pattern(gray, 8, 1, "uniform").astype(np.uint8)


def features(path):
    found = codes(path)
    return np.bincount(found.ravel(), minlength=CODES) / found.size


def described(folder):
    paths = sorted(path for path in Path(folder).rglob("*.*") if path.suffix in SUFFIXES)
    if len(paths) == 1:
        return paths, np.array(list(map(features, paths)))
    with multiprocessing.get_context("fork").Pool() as pool:
        return paths, np.array(pool.map(features, paths, 16))


def write_csv(rows):
    with Path("plain.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def extract(folder):
    def work():
        paths, rows = described(folder)
        write_csv([path, *row] for path, row in zip(paths, rows.tolist(), strict=True))

    return work


def run(folder):
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.model_selection import cross_val_score
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    def work():
        paths, rows = described(folder)
        labels = [path.parent.name for path in paths]
        pipelines = [
            make_pipeline(StandardScaler(), reducer, classifier)
            for reducer in ("passthrough", PCA(5))
            for classifier in (LinearDiscriminantAnalysis(), KNeighborsClassifier(1))
        ]
        write_csv([p, cross_val_score(p, rows, labels, cv=10).mean()] for p in pipelines)

    return work


def train(folder):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.model_selection import cross_val_score

    def work():
        paths, rows = described(folder)
        labels, model = [path.parent.name for path in paths], LinearDiscriminantAnalysis()
        print(cross_val_score(model, rows, labels, cv=10).mean())
        Path("plain.model").write_bytes(pickle.dumps(model.fit(rows, labels)))

    return work


def predict(folder):
    import sklearn.discriminant_analysis  # noqa: F401 (the pickle would import it, as work)

    def work():
        model, (paths, rows) = pickle.loads(Path("plain.model").read_bytes()), described(folder)
        write_csv(zip(paths, model.predict(rows), model.predict_proba(rows).max(1), strict=True))

    return work


def index(folder):
    def work():
        paths, rows = described(folder)
        np.savez(f"{folder}.npz", paths=list(map(str, paths)), rows=rows, scale=rows.std(axis=0))

    return work


def search(folder, query):
    def work():
        with np.load(f"{folder}.npz") as stored:
            distances = np.linalg.norm((stored["rows"] - features(query)) / stored["scale"], axis=1)
            print(stored["paths"][distances.argsort()[:15]])

    return work


def shares(path, window):
    """Each code's share of the window round each pixel."""
    from scipy.ndimage import uniform_filter

    found = codes(path)
    return (uniform_filter((found == code).astype(np.float32), window) for code in range(CODES))


def texture_map(path, window):
    import scipy.ndimage  # noqa: F401
    import tifffile

    def work():
        bands = np.stack(list(shares(path, int(window))))
        tifffile.imwrite("plain.tif", bands, photometric="minisblack", **DEFLATE)

    return work


def segment(path, window):
    import scipy.ndimage  # noqa: F401
    import sklearn.discriminant_analysis  # noqa: F401
    import tifffile

    def work():
        model, step = pickle.loads(Path("plain.model").read_bytes()), int(window) // 4
        cells = np.dstack([band[::step, ::step].copy() for band in shares(path, int(window))])
        best = model.predict_proba(cells.reshape(-1, CODES)).argmax(1).reshape(cells.shape[:2])
        classes = best.astype(np.uint8).repeat(step, 0).repeat(step, 1)
        tifffile.imwrite("plain.tif", classes, **DEFLATE)

    return work


def show(path):
    from matplotlib.figure import Figure

    def work():
        figure, found = Figure(figsize=(9.6, 3.2), layout="constrained"), codes(path)
        image, labels, bars = figure.subplots(1, 3)
        image.imshow(PIL.Image.open(path).convert("L"), cmap="gray")
        figure.colorbar(labels.imshow(found))
        bars.bar(range(CODES), np.bincount(found.ravel(), minlength=CODES) / found.size)
        figure.savefig("plain.png", dpi=120)

    return work


if __name__ == "__main__":
    work, began = globals()[sys.argv[1]](*sys.argv[2:]), time.perf_counter()
    work()
    Path("plain.seconds").write_text(str(time.perf_counter() - began))
