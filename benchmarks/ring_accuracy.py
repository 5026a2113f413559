"""ring_cn's accuracy: on images kept out of its design, without each part, in search, and on
altered images.

Usage: python benchmarks/ring_accuracy.py [ablation] [retrieval] [robustness]
TEXLOOM_DATA names the folder of the four sets.
"""

import functools
import io
import os
import re
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler, normalize

import texloom
from measure import table
from texloom.datasets import load_dataset
from texloom.experiment.retrieval import retrieve

SETS = {
    "outex13": {"labels": r"(c\d+)_"},
    "vistex": {"labels": r"(c\d+)_"},
    "brodatz": {"labels": r"(D\d+)", "resize": 512, "tiles": 128},
    "aerial": {},
}
RIVALS = {
    "ring_cn": {},
    "multilayer_cn": {},
    "lbp": {"points": [8, 16, 24], "radius": [1, 2, 3]},
}
# Each part, by a pattern in its features' names.
PARTS = {
    "degrees": "_degrees_",
    "strength": "_strength_",
    "relief": "_relief_",
    "direction": "_direction_",
    "brightness": "brightness_",
    "tint": "tint_",
    "networks within bands": "_t25_",
    "networks between bands": "_t(0|60|120|180)_",
    "radius 1": "r1_",
    "radius 7": "r7_",
}


@functools.cache
def load(name):
    """Images, class numbers, and which third was kept out of the design."""
    dataset = load_dataset(Path(os.environ["TEXLOOM_DATA"], name), **SETS[name])
    images = [dataset.load(place) for place in range(len(dataset))]
    labels = np.unique(dataset.labels, return_inverse=True)[1]
    return images, labels, (places_in_class(labels) if name == "aerial" else labels) % 3 == 2


def places_in_class(labels):
    return np.array([np.sum(labels[:place] == label) for place, label in enumerate(labels)])


@functools.cache
def described(name, **parameters):
    descriptor = texloom.descriptor("ring_cn", **parameters)
    return descriptor.fit_transform(load(name)[0]), descriptor.get_feature_names_out()


def per_cent(right):
    return f"{100 * np.mean(right):.1f}"


def hits(name, without=None, **parameters):
    (rows, names), labels = described(name, **parameters), load(name)[1]
    used = [without is None or not re.search(without, feature) for feature in names]
    return texloom.classifier("lda").leave_one_out(rows[:, used], labels) == labels


def ablation():
    whole = {name: hits(name) for name in SETS}
    yield "everything", *map(per_cent, whole.values())
    yield "everything, on the kept third", *(per_cent(whole[name][load(name)[2]]) for name in SETS)
    for part, text in PARTS.items():
        yield f"without {part}", *(per_cent(hits(name, text)) for name in SETS)
    yield "with radius 14 too", *(per_cent(hits(name, radii=(1, 2, 4, 7, 14))) for name in SETS)


def retrieval():
    """Half of each plate's tiles are indexed, and the metric is learned from those alone."""
    rows, labels = described("brodatz")[0], load("brodatz")[1]
    rng, rates = np.random.default_rng(0), {}
    for _ in range(3):
        indexed = first_in_class(labels, 8, rng)
        scaled = StandardScaler().fit(rows[indexed]).transform(rows)
        pca = PCA(64, svd_solver="full").fit(scaled[indexed])
        whitened = normalize(pca.transform(scaled) / pca.explained_variance_**0.25)
        for metric, points in {"standardised": scaled, "half-whitened, cosine": whitened}.items():
            split = points[indexed], points[~indexed], labels[indexed], labels[~indexed]
            found = retrieve(*split, top=15, distance=None, standardize=False)[1]
            rates.setdefault(metric, []).append(found)
    return ((metric, per_cent(found)) for metric, found in rates.items())


def first_in_class(labels, count, rng):
    """Marks `count` rows of each class, at random."""
    order = rng.permutation(len(labels))
    return (places_in_class(labels[order]) < count)[np.argsort(order)]


def rotated(image):
    """By 30°, and cropped to the square that has no empty corner."""
    side = int(image.width / (np.cos(np.pi / 6) + np.sin(np.pi / 6))) - 1
    edge = (image.width - side) // 2
    return image.rotate(30, Image.BICUBIC).crop((edge, edge, edge + side, edge + side))


def noisy(image):
    pixels = np.asarray(image)
    return pixels + np.random.default_rng(pixels.sum()).normal(0, 5, pixels.shape)


def compressed(image):
    image.save(file := io.BytesIO(), "JPEG", quality=60)
    return Image.open(file)


CHANGES = {
    "rotated": rotated,
    "scaled": lambda image: image.resize((round(0.8 * image.width),) * 2, Image.BICUBIC),
    "darker": lambda image: 0.8 * np.asarray(image),
    "noisy": noisy,
    "JPEG": compressed,
}


def altered(pixels, change):
    changed = np.asarray(change(Image.fromarray(pixels.squeeze())), float)
    return np.rint(changed).clip(0, 255).astype(np.uint8)


def robustness():
    """On the kept thirds, with few images, since multilayer_cn is slow."""
    for name in SETS:
        images, labels, kept = load(name)
        training, testing = (10, 6) if name == "aerial" else (8, 3)
        rng = np.random.default_rng(0)
        places = np.flatnonzero(kept)[first_in_class(labels[kept], training + testing, rng)]
        images, labels = [images[place] for place in places], labels[places]
        train = first_in_class(labels, training, rng)
        pairs = [first_in_class(labels, 2, rng) for _ in range(20)]
        for rival, parameters in RIVALS.items():
            descriptor = texloom.descriptor(rival, **parameters)
            rows = descriptor.fit([images[i] for i in np.flatnonzero(train)]).transform(images)
            lda = texloom.classifier("lda")
            few = [
                lda.fit(rows[two], labels[two]).predict(rows[~two]) == labels[~two] for two in pairs
            ]
            tests = [rows[~train]] + [
                descriptor.transform([altered(images[i], change) for i in np.flatnonzero(~train)])
                for change in CHANGES.values()
            ]
            lda.fit(rows[train], labels[train])
            scores = [few, *(lda.predict(test) == labels[~train] for test in tests)]
            yield f"{name}, {train.sum()} + {np.sum(~train)}", f"`{rival}`", *map(per_cent, scores)


TABLES = {
    "ablation": (["", *SETS], ablation),
    "retrieval": (["Metric", "brodatz"], retrieval),
    "robustness": (["Training + test", "", "2 a class", "unaltered", *CHANGES], robustness),
}

if __name__ == "__main__":
    for header, rows in map(TABLES.get, sys.argv[1:] or TABLES):
        table(header, rows())
