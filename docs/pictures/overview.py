"""Draws overview.png, the README's picture, from synthetic textures."""

import tempfile
from pathlib import Path

import numpy as np
import PIL.Image
from matplotlib.figure import Figure

import texloom
from texloom.synthetic import CLASSES, texture

SIDE = 640
SHOWN = ["granite", "straw", "coral", "marble", "lichen"]


def mosaic() -> np.ndarray:
    y, x = np.mgrid[:SIDE, :SIDE] / SIDE
    y, x = y + 0.03 * np.sin(11 * x), x + 0.03 * np.sin(9 * y)
    centres = [(0.2, 0.2), (0.2, 0.8), (0.5, 0.5), (0.85, 0.2), (0.8, 0.85)]
    regions = np.argmin([np.hypot(y - cy, x - cx) for cy, cx in centres], axis=0)
    return np.choose(regions[..., None], [texture(name, 999, SIDE) for name in SHOWN])


def query_and_matches() -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        for name in CLASSES:
            for seed in range(12):
                PIL.Image.fromarray(texture(name, seed)).save(f"{folder}/{name}{seed}.png")
        index = texloom.build_index(folder, f"{folder}/textures.index")
        rows = []
        for name in ["bark", "moss", "marble", "coral"]:
            query = texture(name, 999)
            found = [query, *(texloom.read_image(match.path) for match in index.search(query, k=3))]
            rows.append(
                [np.pad(one, [(3, 3), (3, 3), (0, 0)], constant_values=255) for one in found]
            )
    return np.vstack([np.hstack(row) for row in rows])


def main() -> None:
    scene = mosaic()
    examples = [(texture(name, seed, 64), name) for name in SHOWN for seed in range(30)]
    model = texloom.train(*map(list, zip(*examples, strict=True)))
    contrast = texloom.texture_map(scene, "haralick", window=15, features="contrast")[..., 0]
    panels = {
        "synthetic textures": (scene, None),
        "map: Haralick contrast": (np.log(contrast), "magma"),
        "segment": (texloom.segment(model, scene).codes, "Set2"),
        "search: a query, then its matches": (query_and_matches(), None),
    }
    figure = Figure(figsize=(12, 3.4), layout="constrained")
    for axes, (title, (pixels, colors)) in zip(figure.subplots(1, 4), panels.items(), strict=True):
        axes.imshow(pixels, cmap=colors, interpolation="nearest" if colors else "auto")
        axes.set(title=title)
        axes.set_axis_off()
    figure.savefig(Path(__file__).with_suffix(".png"), dpi=90)


if __name__ == "__main__":
    main()
