"""Measuring regions: `radiomics` beside its peers, many small cells, and a lesion in a large scan.

    python benchmarks/regions.py [families] [cells] [lesion]

pictologics needs Python 3.12, and pyradiomics numpy 1, so each runs in a Python of its own: name
them in PICTOLOGICS_PYTHON and PYRADIOMICS_PYTHON. A peer without one is left out.
"""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

import texloom
from measure import core_seconds, duration, main, picture, table, times

PEERS = ("pictologics", "pyradiomics")
TURNS = 7


@contextmanager
def peer(name: str, python: str) -> Iterator[Callable[[str], float]]:
    command = python, Path(__file__).with_name("radiomics_peers.py"), name
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as its:

        def seconds(file: str) -> float:
            print(file, file=its.stdin, flush=True)
            return float(its.stdout.readline())

        yield seconds


def families() -> None:
    """Ours is all eight families from the raw values; a peer's, its texture from ready levels."""
    radiomics = texloom.descriptor("radiomics", bins=32, n_jobs=1)

    def row(shape: tuple[int, ...], kind: str) -> list[str]:
        noise = np.random.default_rng(0).normal(size=shape)
        values = noise if kind == "noise" else ndimage.gaussian_filter(noise, 1.5)
        radii = np.meshgrid(*(np.linspace(-1, 1, n) * (n > 1) for n in shape), indexing="ij")
        mask = np.square(radii).sum(axis=0) <= (1 if "ball" in kind else 3)
        levels = 1 + (32 * (values - values[mask].min()) / np.ptp(values[mask])).clip(0, 31)
        np.savez("case.npz", levels=levels.astype(np.int32), mask=mask.astype(np.uint8))
        ours = partial(radiomics.describe, texloom.Volume(values, (1, 1, 1), mask))
        turns = [
            [core_seconds(ours, 3), *(its("case.npz") for its in peers.values())]
            for _ in range(TURNS)
        ]
        own, *theirs = np.min(turns, axis=0)
        size = f"{shape[1]}{'³' if shape[0] > 1 else '²'}, {kind}"
        return [size, duration(own), *(f"{duration(t)} ({times(t / own)})" for t in theirs)]

    with ExitStack() as running:
        pythons = {name: os.environ.get(f"{name.upper()}_PYTHON") for name in PEERS}
        peers = {n: running.enter_context(peer(n, path)) for n, path in pythons.items() if path}
        shapes, kinds = [(64, 64, 64), (1, 256, 256)], ["noise", "smooth", "smooth ball"]
        table(["32 levels", "texloom", *peers], (row(s, k) for s in shapes for k in kinds))


def cells() -> None:
    """Ten thousand discs of 129 pixels, beside the kernel alone on crops that are ready."""
    y, x = np.mgrid[:14, :14]
    disc = (y - 6) ** 2 + (x - 6) ** 2 <= 40
    labels = np.kron(np.arange(1, 10_001).reshape(100, 100), disc)
    image = picture(1400).astype(np.uint16) * 16
    crops = image.reshape(100, 14, 100, 14).swapaxes(1, 2).reshape(-1, 1, 14, 14)[..., :13, :13]
    inside = np.ascontiguousarray(disc[None, :13, :13])
    ready = [(np.ascontiguousarray(crop, float), inside) for crop in crops]
    chosen = texloom.descriptor("radiomics")
    kernel = texloom._core.Radiomics(chosen.families, ["2D_avg"], 32, None, None, None)
    calls = {
        "The kernel alone": partial(kernel.describe, ready, 1),
        "`texloom.measure`": partial(texloom.measure, image, labels, n_jobs=1),
    }
    seconds = {name: core_seconds(call, 4) for name, call in calls.items()}
    rows = ([name, duration(took), duration(took / 10_000)] for name, took in seconds.items())
    table(["10,000 cells", "All", "Each"], rows)


def lesion() -> None:
    """A ball 31 voxels wide in a scan of 512 × 512 × 300, resampled to 1 mm."""
    import nibabel

    scan = np.tile(picture(512).astype(np.int16) * 4 - 500, (300, 1, 1))
    mask = np.zeros(scan.shape, np.uint8)
    mask[140:171, 200:231, 300:331] = np.square(np.mgrid[-15:16, -15:16, -15:16]).sum(axis=0) < 226
    radiomics = texloom.descriptor("radiomics", spacing=1)

    def row(suffix: str) -> list[str]:
        files = [f"scan{suffix}", f"mask{suffix}"]
        for array, file in zip((scan, mask), files, strict=True):
            nibabel.Nifti1Image(array.T, np.diag([0.7, 0.7, 1.5, 1])).to_filename(file)
        reading = core_seconds(
            lambda: [np.asarray(nibabel.load(f, mmap=False).dataobj) for f in files], 3
        )
        extract = partial(
            texloom.extract, files[0], radiomics, masks=files[1], n_jobs=1, cache=False
        )
        ours = core_seconds(extract, 3)
        return [f"`{suffix}`", duration(reading), f"{duration(ours)} ({ours / reading:.2f}×)"]

    table(
        ["A lesion", "nibabel reads both files", "`texloom.extract`"], map(row, [".nii.gz", ".nii"])
    )


if __name__ == "__main__":
    main(families, cells, lesion)
