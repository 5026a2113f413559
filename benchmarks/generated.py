"""Inputs that need no outside data."""

import functools
import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import imagecodecs
import numpy as np

from measure import picture
from texloom import synthetic

_SHEET = 384


def tiles(image: np.ndarray, side: int) -> np.ndarray:
    """A square image cut into a stack."""
    count = len(image) // side
    rows = np.atleast_3d(image)[: count * side, : count * side]
    return (
        rows.reshape(count, side, count, side, -1).swapaxes(1, 2).reshape(count**2, side, side, -1)
    )


def batch(count: int, side: int, bands: int = 1) -> np.ndarray:
    """A stack of different images."""
    return tiles(picture(side * int(np.ceil(np.sqrt(count))), bands), side)[:count]


def save(pixels: np.ndarray, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), level=1))
    return path


@functools.cache
def _sheet(name: str) -> np.ndarray:
    return synthetic.texture(name, 0, _SHEET)


def save_classes(folder: Path, count: int, side: int) -> Path:
    """RGB PNG files in a subfolder for each of texloom's textures, all of them different crops."""
    rng, room = np.random.default_rng(0), _SHEET - side
    corners = zip(*np.divmod(rng.choice(room**2, count, replace=False), room), strict=True)
    sheets = itertools.cycle([(name, _sheet(name)) for name in synthetic.CLASSES])

    def crop(corner: tuple[int, int], named: tuple[str, np.ndarray]) -> None:
        (y, x), (name, sheet) = corner, named
        save(sheet[y : y + side, x : x + side], folder / name / f"{y:03}{x:03}.png")

    with ThreadPoolExecutor() as pool:
        list(pool.map(crop, corners, sheets))
    return folder


def patchwork(side: int) -> np.ndarray:
    """An RGB image of the textures of `save_classes`, in squares."""
    sheets = itertools.cycle(map(_sheet, synthetic.CLASSES))
    across = range(0, side, _SHEET)
    return np.vstack([np.hstack([next(sheets) for _ in across]) for _ in across])[:side, :side]
