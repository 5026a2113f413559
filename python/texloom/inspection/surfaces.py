"""Generated surfaces with and without defects, to try the detector on."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator

from texloom._utils.arrays import Floats, Levels, Mask
from texloom._utils.files import PathLike
from texloom.errors import ParameterError, unknown_name
from texloom.filters.planes import gaussian, gaussian_taps, separable
from texloom.inspection.layout import GOOD
from texloom.synthetic import write_generated


def _noise(rng: Generator, side: int, down: float, across: float) -> Floats:
    margin = int(3 * max(down, across)) + 1
    white = rng.normal(size=(side + 2 * margin,) * 2)
    field = separable(white, gaussian_taps(down), gaussian_taps(across))
    return field[margin:-margin, margin:-margin].astype(float) / field.std()


def _weave(rng: Generator, side: int) -> Floats:
    y, x = np.mgrid[:side, :side] + rng.uniform(0, 9, (2, 1, 1))
    y, x = (np.pi * (axis + 0.4 * _noise(rng, side, 10, 10)) / 4.3 for axis in (y, x))
    threads = 0.03 * (_noise(rng, side, 0.8, 9) + _noise(rng, side, 9, 0.8))
    return 0.22 * np.sin(y) * np.sin(x) + 0.1 * (abs(np.sin(y)) + abs(np.sin(x)) - 1) + threads


def _paper(rng: Generator, side: int) -> Floats:
    return 0.035 * _noise(rng, side, 0.8, 0.8) + 0.02 * _noise(rng, side, 3, 3)


def _steel(rng: Generator, side: int) -> Floats:
    return 0.07 * _noise(rng, side, 0.6, 14) + 0.02 * _noise(rng, side, 4, 20)


SURFACES: dict[str, tuple[Callable[[Generator, int], Floats], tuple[int, int, int]]] = {
    "weave": (_weave, (92, 116, 150)),
    "paper": (_paper, (190, 176, 146)),
    "steel": (_steel, (146, 150, 156)),
}
"""Each one's logarithm of brightness, and its colour."""

DEFECTS = ("hole", "scratch", "stain", "wear")


def surface(
    name: str = "weave", seed: int = 0, side: int = 256, *, defect: str | None = None
) -> tuple[Levels, Mask]:
    """Draw a surface, under uneven light and an exposure of its own.

    Parameters
    ----------
    name : str, default "weave"
        One of weave, paper and steel.
    seed : int, default 0
        Each seed gives another image of the same surface.
    side : int, default 256
        The height and width, in pixels.
    defect : str, optional
        A small dark "hole", a thin "scratch", a "stain" that changes only the colour, or a patch
        of "wear" that has lost its grain.

    Returns
    -------
    image : ndarray of shape (side, side, 3)
        An 8-bit RGB image.
    truth : ndarray of shape (side, side)
        True on the defect.

    Examples
    --------
    >>> image, truth = texloom.inspection.surface("steel", side=96, defect="hole")
    >>> image.shape, bool(truth.any())
    ((96, 96, 3), True)
    """
    if name not in SURFACES:
        raise ParameterError(unknown_name("surface", name, SURFACES), "name")
    if defect is not None and defect not in DEFECTS:
        raise ParameterError(unknown_name("defect", defect, DEFECTS), "defect")
    rng = np.random.default_rng([seed, list(SURFACES).index(name)])
    pattern, colour = SURFACES[name]
    relief = pattern(rng, side)
    slopes = rng.uniform(-0.15, 0.15, (2, 1, 1))
    light = rng.uniform(-0.2, 0.05) + (slopes * (np.mgrid[:side, :side] / side - 0.5)).sum(axis=0)
    grain = rng.normal(0, 1.5, (side, side, 1))
    cover, tint = _outline(rng, side, defect), np.zeros(3)
    if defect == "hole":
        relief -= 0.7 * cover
    elif defect == "scratch":
        relief += 0.3 * cover
    elif defect == "stain":
        tint = np.array([0.1, 0, -0.13])
    elif defect == "wear":
        relief += cover * (gaussian(relief, 3) - relief)
    image = colour * np.exp((relief + light)[..., None] + cover[..., None] * tint) + grain
    return image.round().clip(0, 255).astype(np.uint8), cover > 0.3


def write_surfaces(folder: PathLike, name: str = "weave", *, good: int = 24, each: int = 4) -> None:
    """Write images of a `surface` in MVTec's layout.

    Parameters
    ----------
    folder : path
        It gets ``train``, ``test`` and ``ground_truth``. Nothing is written if those hold other
        images.
    name : str, default "weave"
        The surface.
    good : int, default 24
        The images to train on. Half as many other good ones are for testing.
    each : int, default 4
        The test images of each kind of defect.

    Examples
    --------
    >>> texloom.inspection.write_surfaces("cloth", good=4, each=1)
    >>> len(texloom.find_images("cloth/test"))
    6
    """
    root = Path(folder)
    images: dict[Path, Levels] = {}
    parts = [("train", GOOD, good), ("test", GOOD, good // 2)]
    for part, kind, count in [*parts, *(("test", defect, each) for defect in DEFECTS)]:
        for number in range(count):
            image, truth = surface(name, len(images), defect=None if kind == GOOD else kind)
            images[root / part / kind / f"{number:03}.png"] = image
            if kind != GOOD:
                images[root / "ground_truth" / kind / f"{number:03}_mask.png"] = truth * np.uint8(
                    255
                )
    write_generated(images, [root / part for part in ("train", "test", "ground_truth")])


def _outline(rng: Generator, side: int, defect: str | None) -> Floats:
    """How much of each pixel the defect covers."""
    if defect is None:
        return np.zeros((side, side))
    y, x = np.mgrid[:side, :side] - rng.uniform(0.15 * side, 0.85 * side, (2, 1, 1))
    turn = rng.uniform(0.4, np.pi - 0.4)
    along, across = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
    length, width = {"hole": (4, 3), "scratch": (40, 1), "stain": (14, 10), "wear": (26, 17)}[
        defect
    ]
    bend = rng.uniform(-0.005, 0.005) * along**2
    return np.exp(-(((along / length) ** 2 + ((across - bend) / width) ** 2) ** 2))
