"""The README's picture: a classification, a defect, a segmentation, a map and a search."""

import numpy as np

import texloom
from drawing import panels, save
from search import queries_and_matches
from texloom.inspection import surface
from texloom.inspection.pictures import overlay
from texloom.synthetic import mosaic, texture

CLASSES = ["bark", "coral", "moss", "sand"]
REGIONS = ["granite", "straw", "coral", "marble", "lichen"]


def grid(rows):
    framed = [
        [np.pad(one, [(3, 3), (3, 3), (0, 0)], constant_values=255) for one in row] for row in rows
    ]
    return np.vstack([np.hstack(row) for row in framed])[3:-3, 3:-3]


def classify(axes):
    model = texloom.train(
        [texture(name, seed, 64) for seed in range(12) for name in CLASSES], CLASSES * 12
    )
    images = [texture(name, 100, 64) for name in CLASSES]
    axes.imshow(grid([images[:2], images[2:]]))
    plate = {"facecolor": "white", "linewidth": 0, "pad": 2}
    for (row, column), label in zip(np.ndindex(2, 2), model.predict(images).labels, strict=True):
        axes.text(70 * column + 32, 70 * row + 56, label, ha="center", bbox=plate)


def inspect(axes):
    detector = texloom.train_detector([surface("weave", seed)[0] for seed in range(20)])
    image, _ = surface("weave", 99, defect="scratch")
    found = detector.inspect(image)
    axes.imshow(overlay(image, found.heat / found.threshold, [one.box for one in found.regions]))


def segment(axes):
    painted, truth = mosaic(REGIONS, seed=1, side=448)
    y, x = np.indices(truth.shape)
    strokes = truth * ((y % 48 < 3) & (x % 64 < 40))
    model = texloom.train_segmenter([painted], [strokes], score=False)
    scene, _ = mosaic(REGIONS, side=448)
    colors = model.legend.colors[texloom.segment(model, scene).codes]
    axes.imshow((0.55 * scene + 0.45 * colors) / 255)


def texture_map(axes):
    scene, _ = mosaic(REGIONS, side=448)
    contrast = texloom.texture_map(scene, "haralick", window=15, features="contrast")[..., 0]
    axes.imshow(np.log(contrast), cmap="magma")


def search(axes):
    found = queries_and_matches(["marble", "moss", "coral"], k=2)
    axes.imshow(grid([[image for _, image in row] for row in found]))


JOBS = {
    "Classify": classify,
    "Find defects": inspect,
    "Segment": segment,
    "Map and measure": texture_map,
    "Search": search,
}
figure, row = panels(len(JOBS), height=2.35)
for axes, (title, draw) in zip(row, JOBS.items(), strict=True):
    draw(axes)
    axes.set_title(title)
save(figure, __file__)
