"""haralick, glcm, lbp, hog and the first-order statistics, against their peers.

python benchmarks/classic.py [haralick lbp ties hog first_order batches large memory accuracy]
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import cv2
import fastlbp
import mahotas.features
import numpy as np
import skimage.data
import skimage.feature
from cp_measure.core.numba._texture import DELTAS_2D, haralick_object

import texloom
from measure import duration, picture, race, table
from texloom.images.stack import Stack

SIDES = (128, 2048)
ANGLES = np.radians([0, 45, 90, 135])
SETTINGS = {
    "haralick, 32 levels": ("haralick", {"levels": 32}),
    "haralick, 256 levels": ("haralick", {}),
    "glcm": ("glcm", {}),
    "lbp (8, 1)": ("lbp", {}),
    "lbp (24, 3)": ("lbp", {"points": 24, "radius": 3}),
    "hog": ("hog", {}),
    "color_stats": ("color_stats", {}),
    "histogram_stats": ("histogram_stats", {}),
}


def ours(name, image, n_jobs=1, **parameters):
    descriptor = texloom.descriptor(name, n_jobs=n_jobs, **parameters).fit([image])
    return partial(descriptor.describe, image)


def against(peers, cases):
    """A row for each case, which is a title, our call and the peers' calls."""

    def row(title, call, others):
        times = race({"texloom": call, **dict(zip(peers, others, strict=True))}, 0.15)
        best = times.pop("texloom")
        return title, duration(best), *(f"{duration(t)} ({t / best:.1f}×)" for t in times.values())

    table(["", "texloom", *peers], (row(*case) for case in cases))


def matrices(image, levels):
    return skimage.feature.graycomatrix(image, [1], ANGLES, levels, symmetric=True, normed=True)


def haralick():
    """Peers get the image already quantised; cp-measure's is its bare numba kernel."""

    def properties(image, levels):
        counted = matrices(image, levels)
        names = ("ASM", "contrast", "correlation", "variance", "homogeneity", "entropy")
        return [skimage.feature.graycoprops(counted, name) for name in names]

    def case(levels, side):
        image = picture(side)
        quantised = image // (256 // levels)
        peers = [
            partial(haralick_object, quantised[None], DELTAS_2D),
            partial(mahotas.features.haralick, quantised.astype(np.intc), return_mean=True),
            partial(properties, quantised, levels),
        ]
        return f"{levels} levels, {side}²", ours("haralick", image, levels=levels), peers

    def matrix_case(image):
        return f"glcm, {len(image)}²", ours("glcm", image), [partial(matrices, image // 32, 8)]

    haralick_object(picture(32)[None], DELTAS_2D)  # Compiles it.
    peers = ["cp-measure", "mahotas", "scikit-image (6 features)"]
    against(peers, (case(levels, side) for levels in (32, 256) for side in SIDES))
    against(["scikit-image"], (matrix_case(picture(side)) for side in SIDES))


def lbp():
    """Peers only label the pixels; texloom also counts the labels."""

    def case(points, radius, side):
        image = picture(side)
        peers = [
            partial(skimage.feature.local_binary_pattern, image, points, radius, "uniform"),
            partial(fastlbp.lbp.uniform_lbp_uint8, image, points, radius),
        ]
        call = ours("lbp", image, points=points, radius=radius)
        return f"({points}, {radius}), {side}²", call, peers

    cases = (case(*circle, side) for circle in [(8, 1), (24, 3)] for side in SIDES)
    against(["scikit-image", "fastlbp"], cases)


def ties():
    """The share of pixels whose label is not scikit-image's, in its own sample textures."""

    def share(image, points, radius):
        inside = np.s_[radius:-radius, radius:-radius]
        labels = texloom.descriptor("lbp", points=points, radius=radius).labels(image)[0]
        others = skimage.feature.local_binary_pattern(image, points, radius, "uniform")
        return f"{100 * (labels != others)[inside].mean():.3f}%"

    circles = [(8, 1), (16, 2), (24, 3)]
    images = {name: getattr(skimage.data, name)() for name in ("brick", "grass", "gravel")}
    rows = (
        (name, *(share(image, *circle) for circle in circles)) for name, image in images.items()
    )
    table(["", *map(str, circles)], rows)


def hog():
    def case(pooling, side):
        image = picture(side)
        opencv = cv2.HOGDescriptor((side, side), (16, 16), (8, 8), (8, 8), 9)
        peers = [
            partial(opencv.compute, image),
            partial(skimage.feature.hog, image, cells_per_block=(2, 2)),
        ]
        return f"{pooling}, {side}²", ours("hog", image, pooling=pooling), peers

    cases = (case(pooling, side) for pooling in ("mean", "concatenate") for side in SIDES)
    against(["OpenCV 4", "scikit-image"], cases)


def first_order():
    def statistics(histograms):
        shares = histograms / histograms.sum(axis=1, keepdims=True)
        mean = shares @ np.arange(256)
        moments = [(shares * (np.arange(256) - mean[:, None]) ** k).sum(axis=1) for k in (2, 3, 4)]
        return mean, moments, -(shares * np.log(shares + (shares == 0))).sum(axis=1)

    def with_opencv(image):
        counts = [cv2.calcHist([image], [band], None, [256], [0, 256]).ravel() for band in range(3)]
        return statistics(np.array(counts))

    def with_numpy(image):
        return statistics(np.array([np.bincount(b, minlength=256) for b in image.reshape(-1, 3).T]))

    def case(image):
        peers = [partial(with_opencv, image), partial(with_numpy, image)]
        return f"color_stats, RGB {len(image)}²", ours("color_stats", image), peers

    against(["OpenCV's histogram", "numpy"], (case(picture(side, 3)) for side in SIDES))


def batches():
    """10,000 grey images of 32 × 32 on one thread."""
    stack = picture(3200).reshape(100, 32, 100, 32).swapaxes(1, 2).reshape(-1, 32, 32, 1)
    images = [image.copy() for image in stack[..., 0]]

    def row(title, name, parameters):
        descriptor = texloom.descriptor(name, n_jobs=1, **parameters)
        calls = {
            "kernel": partial(descriptor.ready().kernel(1).describe, [Stack(stack)], 1),
            "stack": partial(descriptor.transform, stack),
            "list": partial(descriptor.transform, images),
        }
        return title, *map(duration, race(calls, 0.15).values())

    rows = (row(title, *setting) for title, setting in SETTINGS.items())
    table(["10,000 of 32²", "Bare kernel", "Stack", "List"], rows)


def large():
    image = np.tile(picture(2048), (2, 2))

    def row(title, name, parameters):
        calls = {jobs: ours(name, image, jobs, **parameters) for jobs in (1, 2)}
        one, two = race(calls, 0.15).values()
        return title, duration(one), f"{duration(two)} ({one / two:.1f}×)"

    table(["4096²", "1 thread", "2 threads"], (row(t, *s) for t, s in SETTINGS.items()))


def memory():
    """How far describing an image, in every way, raises a fresh process's peak. Needs Linux."""
    script = r"""
import re, numpy as np, texloom
peak = lambda: int(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1]) / 1024
descriptors = [texloom.descriptor(name, n_jobs=2, **more) for name, more in {settings}]
image = np.random.default_rng(0).integers(0, 256, {shape}, np.uint8)
[descriptor.describe(image[:16, :16]) for descriptor in descriptors]
before = peak()
[descriptor.describe(image) for descriptor in descriptors]
print(peak() - before)
"""

    def row(height, width):
        code = script.format(settings=list(SETTINGS.values()), shape=(height, width))
        rise = float(subprocess.check_output([sys.executable, "-c", code]))
        return f"{width} × {height}", f"{rise:.1f} MB"

    shapes = [(2048, 2048), (8192, 8192), (16, 1 << 22)]
    table(["Image", "Memory beyond it"], (row(*shape) for shape in shapes))


def accuracy():
    """Leave-one-out LDA without ridge, on the sets in the folder that TEXLOOM_DATA names."""
    names = ("vistex", "outex13")
    paths = [texloom.find_images(Path(os.environ["TEXLOOM_DATA"], name)) for name in names]
    sets = [([*map(texloom.read_image, p)], [f.name.split("_")[0] for f in p]) for p in paths]
    settings = SETTINGS | {
        "haralick, distances 1 to 3": ("haralick", {"distances": [1, 2, 3]}),
        "lbp, radii 1 to 3": ("lbp", {"points": [8, 16, 24], "radius": [1, 2, 3]}),
    }

    def score(name, parameters, images, labels):
        features = texloom.descriptor(name, **parameters).fit_transform(images)
        predicted = texloom.classifier("lda", ridge=0).leave_one_out(features, labels)
        return f"{100 * np.mean(predicted == labels):.1f}"

    table(["", *names], ((t, *(score(*s, *data) for data in sets)) for t, s in settings.items()))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {
        f.__name__: f
        for f in (haralick, lbp, ties, hog, first_order, batches, large, memory, accuracy)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
