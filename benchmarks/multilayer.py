"""multilayer_cn beside igraph, its naive definition, and any baselines in C.

Usage: python benchmarks/multilayer.py [TABLE...] [--images FOLDER] [--baseline FILE.c]...

A baseline is compiled by gcc for this processor. It defines

    void network(const uint8_t *image, int height, int width, int layers, int radius,
                 double threshold, int32_t *counts)

where counts is (N, W, B) x (degree, triangles) x height x width x layers.
"""

import argparse
import ctypes
import functools
import itertools
import multiprocessing
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import texloom
from measure import duration, picture, race, run, table
from peers import reference

NAIVE = reference("multilayer_cn")
RADII = range(1, 7)


def multilayer(**parameters):
    return texloom.descriptor("multilayer_cn", **{"n_jobs": 1} | parameters)


def samples(folder, count=8):
    """Images from all over a folder, or generated ones."""
    if folder is None:
        return [picture(128, 3, seed) for seed in range(count)]
    paths = sorted(folder.rglob("*.png"))
    return [np.array(texloom.read_image(path)) for path in paths[:: len(paths) // count][:count]]


def compiled(source):
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-ffp-contract=off", "-shared", "-fPIC"]
        subprocess.run(["gcc", *flags, source, "-o", f"{folder}/baseline.so", "-lm"], check=True)
        network = ctypes.CDLL(f"{folder}/baseline.so").network
    network.argtypes = [ctypes.c_void_p, *[ctypes.c_int] * 4, ctypes.c_double, ctypes.c_void_p]

    def counts(image, radius, threshold):
        out = np.empty((3, 2, *image.shape), np.int32)
        network(image.ctypes.data, *image.shape, radius, threshold, out.ctypes.data)
        return out

    return counts


def versus(work, peer, ours, seconds=0.5):
    theirs, own = race({"peer": peer, "texloom": ours}, seconds).values()
    return work, duration(theirs), duration(own), f"{theirs / own:.3g}×"


def peers(options):
    """One network of one image. igraph's graph is built beforehand."""
    image, setting = samples(options.images)[0], (4, 0.08)
    graph = NAIVE.graph(image, *setting)
    ours = functools.partial(multilayer().vertex_measures, image, *setting)
    theirs = functools.partial(graph.transitivity_local_undirected, mode="zero")
    np.testing.assert_allclose(ours().clustering.ravel(), theirs(), atol=1e-12)
    yield versus("igraph: clustering of N, r = 4, t = 0.08", theirs, ours)
    yield versus("scipy, from the definition", lambda: NAIVE.counts(image, *setting), ours)


def baselines(options):
    """All 1,400 features of an image, against the baseline's counts alone."""
    images = samples(options.images, options.count)
    descriptor = multilayer().fit(samples(options.images, 64))
    settings = list(itertools.product(RADII, descriptor.thresholds_))
    for source in options.baseline:
        counts = compiled(source)
        expected = descriptor.vertex_measures(images[0], 3, 0.05).triangles
        np.testing.assert_array_equal(counts(images[0], 3, 0.05)[0, 1], expected)

        def peer(image, counts=counts):
            for setting in settings:
                counts(image, *setting)

        def times(image, peer=peer):
            calls = {"peer": lambda: peer(image), "texloom": lambda: descriptor.describe(image)}
            return list(race(calls, seconds=0.3).values())

        theirs, own = np.transpose([times(image) for image in images])
        ratios = f"{theirs.sum() / own.sum():.3g}× (least {min(theirs / own):.3g}×)"
        yield source.name, duration(theirs.mean()), duration(own.mean()), ratios


def _describe(images, threads=1):
    return multilayer(radii=[1, 2, 3], thresholds=[0.02, 0.1], n_jobs=threads).transform(images)


def threads(_):
    """Two processes, each with half of the work, show what the machine can give."""
    small, large = [picture(128, 3, seed) for seed in range(64)], picture(1024, 3)
    works = {
        "64 of 128 × 128": (small, [small[:32], small[32:]]),
        "one of 1024 × 1024": ([large], [[large[:512]], [large[512:]]]),
    }
    with multiprocessing.Pool(2) as pool:
        for work, (images, halves) in works.items():
            calls = {
                "one": functools.partial(_describe, images),
                "threads": functools.partial(_describe, images, 2),
                "processes": functools.partial(pool.map, _describe, halves),
            }
            one, *others = race(calls).values()
            yield work, duration(one), *(f"{one / other:.2f}×" for other in others)


def sizes(_):
    """Radii 1 to 3, and ten thresholds."""
    whole = picture(1024, 3)
    descriptor = multilayer(radii=[1, 2, 3]).fit([whole])
    for side in 32, 128, 200, 512, 1024:
        image = whole[:side, :side].copy()
        calls = {
            "describe": functools.partial(descriptor.describe, image),
            "fit": functools.partial(multilayer().fit, [image]),
        }
        describe, fit = race(calls, seconds=0.3).values()
        yield f"{side} × {side}", duration(describe), duration(describe / side**2), duration(fit)


_LARGE = """
import sys, numpy, texloom
image, descriptor = numpy.load(sys.argv[1]), texloom.descriptor("multilayer_cn", radii=[1, 2, 3])
if sys.argv[2] == "describe":
    descriptor.fit_transform([image])
"""


def memory(_):
    """Radii 1 to 3 on every core, beyond a process that only loads the image."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := f"{folder}/image.npy", np.tile(picture(1024, 3), (4, 4, 1)))
        idle, busy = (run(sys.executable, "-c", _LARGE, path, do) for do in ("load", "describe"))
    yield "4096 × 4096", duration(busy[0] - idle[0]), f"{busy[1] - idle[1]:.0f} MB"


TABLES = {
    peers: ["Peer", "Its time", "texloom", "Ratio"],
    baselines: ["Baseline", "Its time an image", "texloom", "Ratio"],
    threads: ["RGB images", "One thread", "Two threads", "Two processes"],
    sizes: ["RGB image", "`describe`", "A pixel", "`fit`"],
    memory: ["RGB image", "`fit_transform`", "Memory beyond the image"],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help=", ".join(rows.__name__ for rows in TABLES))
    parser.add_argument("--images", type=Path, help="a folder of small RGB PNG files")
    parser.add_argument("--baseline", type=Path, action="append", default=[])
    parser.add_argument("--count", type=int, default=8, help="images for each baseline")
    options = parser.parse_args()
    for rows, header in TABLES.items():
        if not options.tables or rows.__name__ in options.tables:
            table(header, rows(options))
