"""`fuzzy_entropy`, `mrsar` and `sgf` against the numpy versions that their tests use.

python benchmarks/baselines.py [NAME...]
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

import texloom
from measure import duration, picture, race, table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from reference import fuzzy_entropy, mrsar, sgf

REFERENCES = {"fuzzy_entropy": fuzzy_entropy, "mrsar": mrsar, "sgf": sgf}
BATCH = 10_000


def against_numpy(name, side):
    gray = picture(side)
    ours = partial(texloom.descriptor(name, n_jobs=1).describe, gray)
    theirs, share = partial(REFERENCES[name].describe, gray), 1.0
    if name == "sgf" and side > 512:
        # All thresholds take most of a minute, so an even sample of them is timed and scaled up.
        thresholds = sgf.THRESHOLDS[8::17]
        theirs, share = partial(sgf.curves, gray, None, thresholds), len(thresholds) / 255
    else:
        np.testing.assert_allclose(ours(), theirs(), rtol=1e-7, atol=1e-9)
    best = race({"ours": ours, "numpy": theirs}, seconds=0.5)
    ours, theirs = best["ours"], best["numpy"] / share
    return (
        f"`{name}`",
        f"{side} × {side}",
        duration(ours),
        duration(theirs),
        f"{theirs / ours:.0f}×",
    )


def at_scale(name):
    large = picture(2048)
    small = large.reshape(64, 32, 64, 32).swapaxes(1, 2).reshape(-1, 32, 32, 1)
    small = np.resize(small, (BATCH, 32, 32, 1))
    one, every = (texloom.descriptor(name, n_jobs=jobs) for jobs in (1, -1))
    medium = large.reshape(16, 128, 16, 128).swapaxes(1, 2).reshape(-1, 128, 128, 1)
    best = race(
        {
            "medium": partial(one.transform, medium),
            "batch": partial(one.transform, small),
            "one": partial(one.describe, large),
            "every": partial(every.describe, large),
        },
        seconds=0.5,
    )
    speed_up = f"{best['one'] / best['every']:.1f}× on {every.threads}"
    return (
        f"`{name}`",
        duration(best["batch"] / BATCH),
        duration(best["medium"] / len(medium)),
        duration(best["every"]),
        speed_up,
    )


if __name__ == "__main__":
    names = sys.argv[1:] or REFERENCES
    table(
        ["One thread", "Image", "texloom", "numpy and scipy", "Ratio"],
        (against_numpy(name, side) for name in names for side in (128, 2048)),
    )
    table(
        ["", "32 × 32, in a batch", "128 × 128, in a batch", "2048 × 2048, all cores", "Speed-up"],
        map(at_scale, names),
    )
