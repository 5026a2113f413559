"""The README's picture: a mosaic, a map, a segmentation and a search."""

import numpy as np

import texloom
from drawing import panels, save
from search import queries_and_matches
from texloom.synthetic import mosaic, texture

SHOWN = ["granite", "straw", "coral", "marble", "lichen"]

scene, _ = mosaic(SHOWN, side=640)
examples = [(texture(name, seed, 64), name) for name in SHOWN for seed in range(30)]
model = texloom.train(*map(list, zip(*examples, strict=True)))
contrast = texloom.texture_map(scene, "haralick", window=15, features="contrast")[..., 0]
framed = [
    [np.pad(image, [(3, 3), (3, 3), (0, 0)], constant_values=255) for _, image in row]
    for row in queries_and_matches(["bark", "moss", "marble", "coral"], k=3)
]
shown = {
    "An image": (scene, None),
    "Map its contrast": (np.log(contrast), "magma"),
    "Segment it": (texloom.segment(model, scene).codes, "Set2"),
    "Search by example": (np.vstack([np.hstack(row) for row in framed]), None),
}
figure, row = panels(4, height=2.9)
for axes, (title, (pixels, colors)) in zip(row, shown.items(), strict=True):
    axes.imshow(pixels, cmap=colors, interpolation="nearest" if colors else "auto")
    axes.set_title(title)
save(figure, __file__)
