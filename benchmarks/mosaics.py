"""Mosaics of the public texture sets, whose training tiles are never among their pixels."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import texloom

REGIONS = 3


class Mosaic(NamedTuple):
    image: np.ndarray
    truth: np.ndarray
    tiles: list[np.ndarray]
    labels: list[int]


def classes(name: str) -> list[list[Path]]:
    folder = Path(os.environ["TEXLOOM_DATA"]) / name
    found: dict[str, list[Path]] = {}
    for path in map(Path, texloom.find_images(folder)):
        key = path.parent.name if name == "aerial" else path.stem.split("_")[0]
        found.setdefault(key, []).append(path)
    return [sorted(found[key]) for key in sorted(found)]


def _tiles(image: np.ndarray, side: int) -> Iterator[np.ndarray]:
    for top in range(0, image.shape[0] - side + 1, side):
        for left in range(0, image.shape[1] - side + 1, side):
            yield image[top : top + side, left : left + side]


def _material(paths: list[Path], rng: np.random.Generator) -> tuple[np.ndarray, list[np.ndarray]]:
    """A sheet of one class to cut regions from, and other pictures of it to train on."""
    if len(paths) == 1:
        plate = texloom.read_image(paths[0])
        return plate[:384, :384], [plate[384:], plate[:384, 384:]]
    pictures = [texloom.read_image(paths[place]) for place in rng.permutation(len(paths))]
    return np.vstack([np.hstack(pictures[:2]), np.hstack(pictures[2:4])]), pictures[4:]


def mosaic(choices: list[list[Path]], seed: int, tile: int, *, curved: bool) -> Mosaic:
    """Nine regions about 256 pixels across: squares, or cells with wavy borders."""
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(len(choices))[: REGIONS**2]
    materials = [_material(choices[place], rng) for place in chosen]
    # An aerial picture is a scene of its own, so there a region is one picture of 192 pixels.
    side = REGIONS * (192 if materials[0][1][0].shape[0] == 192 else 256)
    y, x = np.indices((side, side))
    centres = (np.indices((REGIONS, REGIONS)).reshape(2, -1).T + 0.5) * side / REGIONS - 0.5
    if curved:
        centres += rng.uniform(-45, 45, centres.shape)
        y, x = y + 12 * np.sin(x / 37), x + 12 * np.sin(y / 29)
    regions = np.argmin([np.hypot(y - cy, x - cx) for cy, cx in centres], axis=0)
    image = np.zeros((side, side, *materials[0][0].shape[2:]), np.uint8)
    for region in range(REGIONS**2):
        sheet, (rows, columns) = materials[region % len(chosen)][0], np.nonzero(regions == region)
        image[rows, columns] = sheet[
            (rows - rows.min()) % len(sheet), (columns - columns.min()) % len(sheet)
        ]
    examples = [
        (piece, label)
        for label, (_, pictures) in enumerate(materials)
        for picture in pictures
        for piece in _tiles(picture, tile)
    ]
    return Mosaic(image, regions % len(chosen), *map(list, zip(*examples, strict=True)))
