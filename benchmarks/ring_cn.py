"""ring_cn's speed and memory.

Usage: python benchmarks/ring_cn.py [numpy] [sizes] [memory]
"""

import functools
import sys
from pathlib import Path

import numpy as np

import texloom
from measure import duration, picture, race, run, table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from reference import ring_cn as reference

SECONDS = 0.3
LOADED = """
import numpy, texloom
image = numpy.full(({side}, {side}, 3), 9, numpy.uint8)
texloom.descriptor("ring_cn").describe(image[:{rows}])
"""


def against_numpy():
    image, descriptor = picture(128, 3), texloom.descriptor("ring_cn", n_jobs=1)
    calls = [functools.partial(side.describe, image) for side in (reference, descriptor)]
    theirs, ours = race(dict(zip(("numpy", "texloom"), calls, strict=True)), SECONDS).values()
    yield "128², RGB", duration(theirs), duration(ours), f"{theirs / ours:.0f}×"


def sizes():
    large = picture(2048, 3)
    holes = np.broadcast_to(picture(2048, seed=1)[..., None] < 60, large.shape)
    tiles = large.reshape(64, 32, 64, 32, 3).swapaxes(1, 2).reshape(-1, 32, 32, 3)
    work = {
        "128², grey": ([picture(128)], 1),
        "128², RGB": ([picture(128, 3)], 1),
        "128², 13 bands": ([picture(128, 13)], 1),
        "4,096 of 32², RGB": (tiles, 1),
        "512², RGB": ([picture(512, 3)], 1),
        "2048², RGB": ([large], 1),
        "2048², RGB, masked": ([np.ma.array(large, mask=holes)], 1),
        "2048², RGB, 2 threads": ([large], 2),
    }
    for name, (images, threads) in work.items():
        call = functools.partial(texloom.descriptor("ring_cn", n_jobs=threads).transform, images)
        seconds = race({name: call}, SECONDS)[name]
        pixels = len(images) * len(images[0]) ** 2
        yield name, call().shape[1], duration(seconds), f"{1e9 * seconds / pixels:.1f} ns"


def memory():
    for side in (2048, 8192):
        strip, whole = (
            run(sys.executable, "-c", LOADED.format(side=side, rows=rows))[1] for rows in (3, side)
        )
        yield f"{side}², RGB", f"{whole - strip:.0f} MB"


TABLES = {
    "numpy": (["Image", "numpy", "texloom", "Ratio"], against_numpy),
    "sizes": (["Image", "Features", "Time", "A pixel"], sizes),
    "memory": (["Image", "Memory beyond the image"], memory),
}

if __name__ == "__main__":
    for header, rows in map(TABLES.get, sys.argv[1:] or TABLES):
        table(header, rows())
