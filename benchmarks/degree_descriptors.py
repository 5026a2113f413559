"""gray_cn, multiscale_cn and edge_region against the numpy versions that the tests use.

Usage: python benchmarks/degree_descriptors.py [NAME...]
"""

import importlib
import sys
from pathlib import Path

import numpy as np

import texloom
from measure import duration, picture, race, table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

# Each descriptor's bands, and the parameters that both sides get.
SETTINGS = {
    "gray_cn": (1, {}),
    "multiscale_cn": (3, {"thresholds": [0.04, 0.01, 0.003]}),
    "edge_region": (1, {}),
}
SECONDS = 0.3


def versus(work, peer, ours):
    np.testing.assert_allclose(ours(), peer(), atol=1e-12)
    theirs, own = race({"numpy": peer, "texloom": ours}, SECONDS).values()
    return work, duration(theirs), duration(own), f"{theirs / own:.0f}×"


def alone(work, ours):
    return work, "", duration(race({"texloom": ours}, SECONDS)["texloom"]), ""


def rows(name):
    bands, parameters = SETTINGS[name]
    reference = importlib.import_module(f"reference.{name}")
    single = texloom.descriptor(name, n_jobs=1, **parameters)
    small, large = picture(128, bands), picture(2048, bands)
    for image in (small, large):
        yield versus(
            f"{len(image)} × {len(image)}",
            lambda image=image: reference.describe(image, **parameters),
            lambda image=image: single.describe(image),
        )
    parallel = texloom.descriptor(name, **parameters)
    yield alone(f"2048 × 2048, {parallel.threads} threads", lambda: parallel.describe(large))
    tiles = large.reshape(64, 32, 64, 32, bands).swapaxes(1, 2).reshape(-1, 32, 32, bands)
    batch = np.resize(tiles, (10_000, 32, 32, bands))
    yield alone("10,000 of 32 × 32", lambda: single.transform(batch))
    if name == "multiscale_cn":
        yield alone("`fit`, 2048 × 2048", lambda: texloom.descriptor(name, n_jobs=1).fit([large]))
    if name == "edge_region":
        features = single.transform(batch[:2000])
        yield versus(
            "`distance`, 2,000 × 2,000",
            lambda: reference.distance(features, features),
            lambda: single.distance(features, features),
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or SETTINGS:
        table([f"`{name}`", "numpy", "texloom", "ratio"], rows(name))
