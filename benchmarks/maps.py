"""Texture maps and segmentation. Name any of: peers, kernels, memory, mosaics, aerial, learning.

`peers` needs `grass` on the path, and xarray-spatial in this Python or in the one that
XRSPATIAL_PYTHON names. The peers take seconds, so each is timed once; all its times are CPU time.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import rasterio
import tifffile
from scipy.optimize import linear_sum_assignment

import texloom
from measure import duration, picture, run, table
from mosaics import Mosaic, classes, mosaic
from texloom.maps import cluster, segment, texture_map, train_on_raster

FEATURES = {  # ours: GRASS's method and the suffix of its output, xarray-spatial's metric
    "contrast": ("contrast", "Contr", "contrast"),
    "homogeneity": ("idm", "IDM", "homogeneity"),
    "angular_second_moment": ("asm", "ASM", "energy"),
    "correlation": ("corr", "Corr", "correlation"),
    "entropy": ("entr", "Entr", "entropy"),
}

TEXTURES = ("brodatz", "vistex", "outex13")
SLIDING = {"descriptor": "ring_cn", "augment": "none", "cache": False}

XRSPATIAL = """
import sys, time, numpy, xarray, xrspatial
folder, window, metrics = sys.argv[1], int(sys.argv[2]), sys.argv[3].split(",")
levels = xarray.DataArray(numpy.load(f"{folder}/levels.npy"), dims=["y", "x"])
xrspatial.glcm_texture(levels[:40, :40].copy(), metrics, window, 32)
began = time.process_time()
xrspatial.glcm_texture(levels, metrics, window, 32)
print(time.process_time() - began)
contrast = xrspatial.glcm_texture(levels[:64], "contrast", window, 32, angle=0)
numpy.save(f"{folder}/xrspatial", contrast)
"""

GRASS = """
r.in.gdal -o input=levels.tif output=levels && g.region raster=levels || exit
TIMEFORMAT=%U; { time r.texture input=levels output=t size=$1 method=$2 2>/dev/null; } 2>seconds
for name in $3; do r.out.gdal -c --overwrite input=t_$name output=$name.tif; done
"""


def cpu_time(call: Callable[[], object], repeats: int = 5) -> float:
    def once() -> float:
        began = time.process_time()
        call()
        return time.process_time() - began

    return min(once() for _ in range(repeats))


def peers(folder: Path) -> None:
    image, haralick = picture(512), texloom.descriptor("haralick", levels=32, n_jobs=1)
    image[0, :2] = 0, 255  # xarray-spatial stretches what it is given.
    tifffile.imwrite(folder / "levels.tif", image // 8)
    np.save(folder / "levels.npy", image // 8.0)

    def row(window: int, names: list[str]) -> list[object]:
        methods, suffixes, metrics = zip(*map(FEATURES.get, names), strict=True)
        script = ["bash", "-c", GRASS, "-", str(window), ",".join(methods), " ".join(suffixes)]
        grass = ["grass", "--tmp-location", "XY", "--exec", *script]
        subprocess.run(grass, cwd=folder, check=True, capture_output=True)
        python = os.environ.get("XRSPATIAL_PYTHON", sys.executable)
        printed = subprocess.check_output(
            [python, "-c", XRSPATIAL, folder, str(window), ",".join(metrics)]
        )
        theirs = [float((folder / "seconds").read_text()), float(printed)]
        ours = cpu_time(lambda: texture_map(image, haralick, window, features=names))

        # GRASS leaves the border empty.
        inner = (slice(window // 2, -(window // 2)),) * 2
        found = texture_map(image, haralick, window, features=names)[inner]
        expected = np.dstack([tifffile.imread(folder / f"{name}.tif") for name in suffixes])[inner]
        errors = np.abs(found - expected).max(axis=(0, 1)) / np.abs(expected).max(axis=(0, 1))
        # xarray-spatial lets a pair's second pixel leave the window: at 0°, by one column.
        wider = image[:window, 100 : 101 + window]
        contrast = texloom.descriptor("haralick", levels=32, average=False).describe(wider)[1]
        other = np.load(folder / "xrspatial.npy")[window // 2, 100 + window // 2]
        times = map(duration, [*theirs, ours])
        agreement = f"{errors.max():.0e} / {abs(contrast / other - 1):.0e}"
        return [window, len(names), *times, f"{min(theirs) / ours:.0f}×", agreement]

    header = ["Window", "Features", "GRASS", "xarray-spatial", "texloom", "Lead", "Difference"]
    table(header, (row(w, names) for w in (7, 31) for names in (["contrast"], list(FEATURES))))


def kernels(folder: Path) -> None:
    gray, color, windows = picture(512), picture(512, 3), (7, 31, 127)
    cases = [
        ("`haralick`, 32 levels, all 13", gray, "haralick", {"levels": 32}, None),
        ("`haralick`, 256 levels, all 13", gray, "haralick", {}, None),
        ("`lbp`, all 10", gray, "lbp", {}, None),
        ("`color_stats`, RGB, all 15", color, "color_stats", {}, None),
        ("`histogram_stats`, deviation", gray, "histogram_stats", {}, "deviation"),
        ("`ring_cn`, RGB, all", color, "ring_cn", {}, None),
        ("`ring_cn`, RGB, `r2_strength_mean`", color, "ring_cn", {}, "r2_strength_mean"),
    ]

    def row(title, image, name, parameters, features) -> list[str]:
        descriptor = texloom.descriptor(name, n_jobs=1, **parameters)
        times = [
            cpu_time(lambda w=w: texture_map(image, descriptor, w, features=features), 2)
            for w in windows
        ]
        return [title, *map(duration, times)]

    table(["512 × 512", *(f"Window {w}" for w in windows)], (row(*case) for case in cases))


def memory(folder: Path) -> None:
    source, output, side = folder / "large.tif", folder / "map.tif", 10_000
    strip = np.tile(picture(1000).astype(np.uint16) * 16 + picture(1000, seed=1) % 16, 10)
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(1, 0, 5e5, 0, -1, 4e6)}
    with rasterio.open(source, "w", "GTiff", side, side, 1, dtype="uint16", **place) as file:
        for top in range(0, side, len(strip)):
            file.write(strip, 1, window=((top, top + len(strip)), (0, side)))
    command = [sys.executable, "-m", "texloom", "map", source, "-o", output, "--window", 7]
    options = ["-d", "haralick", "-p", "levels=32", "-f", "contrast,entropy"]
    seconds, megabytes = run(*command, *options, stderr=subprocess.DEVNULL)
    rows = [[" ".join(options), duration(seconds), f"{megabytes:.0f} MB"]]
    table(["10,000 × 10,000, 16-bit", "Time", "Peak memory"], rows)


def _made(name: str, tile: int, count: int) -> Iterator[Mosaic]:
    # The constants of segmentation were chosen with other seeds and, aerial aside, with the
    # classes at even places.
    choices = classes(name) if name == "aerial" else classes(name)[1::2]
    return (mosaic(choices, 100 + k, tile, curved=k % 2 == 1) for k in range(count))


def _percents(shares: Sequence[float]) -> str:
    return f"{100 * np.mean(shares):.1f} ({100 * min(shares):.1f})"


def _score_mosaics(
    names: Sequence[str], ways: dict[str, Callable[[Mosaic], float]], tiles: list[int], count: int
) -> None:
    def row(name: str) -> list[str]:
        cases = zip(ways.values(), tiles, strict=True)
        return [name, *(_percents([*map(way, _made(name, tile, count))]) for way, tile in cases)]

    table(["% right: mean (worst)", *ways], map(row, names))


def mosaics(folder: Path) -> None:
    def trained(made: Mosaic) -> float:
        model = texloom.train(made.tiles, made.labels, **SLIDING)
        return (segment(model, made.image).codes == made.truth).mean()

    _score_mosaics(TEXTURES, {"Tiles of 128": trained, "Tiles of 64": trained}, [128, 64], 4)


def aerial(folder: Path) -> None:
    """Scenes differ so much that it takes more mosaics; and where the pixels are lost."""

    def row(tile: int) -> list[object]:
        pixels, inside, present = [], [], []
        for made in _made("aerial", tile, 8):
            model = texloom.train(made.tiles, made.labels, **SLIDING)
            pixels.append((segment(model, made.image).codes == made.truth).mean())
            starts = range(0, len(made.truth) - tile + 1, 32)
            windows = [np.s_[y : y + tile, x : x + tile] for y in starts for x in starts]
            codes = model.predict([made.image[window] for window in windows]).codes
            inside += [np.ptp(made.truth[window]) == 0 for window in windows]
            present += [code in made.truth[w] for code, w in zip(codes, windows, strict=True)]
        inside, present = np.array(inside), np.array(present)
        shares = inside, present[inside], ~present[~inside]
        return [tile, _percents(pixels), *(f"{100 * share.mean():.1f}" for share in shares)]

    header = ["Tiles", "Pixels right", "Windows in one region", "Of those, right"]
    table([*header, "Of the rest, given a class that is not in them"], map(row, (128, 64)))


def learning(folder: Path) -> None:
    def painted(made: Mosaic) -> float:
        side = len(made.truth) // 3
        dabs = np.abs(np.indices(made.truth.shape) % side - side // 2).max(axis=0) < side // 5
        model = train_on_raster(made.image, dabs * (made.truth + 1))
        return (segment(model, made.image).codes == made.truth)[~dabs].mean()

    def clustered(made: Mosaic) -> float:
        count = made.truth.max() + 1
        pairs = count * made.truth + segment(cluster(made.image, count), made.image).codes
        confusion = np.bincount(pairs.ravel(), minlength=count**2).reshape(count, count)
        return confusion[linear_sum_assignment(-confusion)].sum() / made.truth.size

    _score_mosaics(
        [*TEXTURES, "aerial"], {"Painted": painted, "Clusters": clustered}, [128, 128], 2
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, kernels, memory, mosaics, aerial, learning)}
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[chosen](Path(scratch))
