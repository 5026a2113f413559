"""Three queries, each beside its nearest matches."""

import tempfile
from pathlib import Path

import PIL.Image

import texloom
from drawing import panels, save
from texloom.synthetic import CLASSES, texture


def queries_and_matches(names, k):
    """For each name, the captions and images of a query and of its `k` nearest."""
    with tempfile.TemporaryDirectory() as folder:
        for name in CLASSES:
            for seed in range(12):
                PIL.Image.fromarray(texture(name, seed)).save(f"{folder}/{name}_{seed}.png")
        index = texloom.build_index(folder, f"{folder}/textures.index")
        for name in names:
            query = texture(name, 999)
            yield [("Query", query)] + [
                (f"{Path(match.path).stem}: {match.distance:.2f}", texloom.read_image(match.path))
                for match in index.search(query, k=k)
            ]


if __name__ == "__main__":
    figure, grid = panels(7, 3, height=4.9)
    for row, found in zip(grid, queries_and_matches(["bark", "marble", "coral"], 6), strict=True):
        for axes, (caption, image) in zip(row, found, strict=True):
            axes.imshow(image)
            axes.set_title(caption, fontsize=10, weight="bold" if axes is row[0] else None)
    save(figure, __file__)
