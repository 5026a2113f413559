"""Training images of four classes, and what a model says of three new images."""

import contextlib
import tempfile
from pathlib import Path

import texloom
from drawing import panels, save
from texloom.synthetic import write_samples

figure, row = panels(8, height=2.1)
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    write_samples()
    model = texloom.train("photos")
    for axes, examples in zip(row[:4], sorted(Path("photos").iterdir()), strict=True):
        axes.imshow(texloom.read_image(min(examples.iterdir())))
        axes.set_xlabel(f"{examples.name}/")
    for axes, path in zip(row[5:], texloom.find_images("new"), strict=True):
        found = model.predict_one(path)
        axes.imshow(texloom.read_image(path))
        caption = "novel" if found.novel else f"{found.label}, {found.confidence:.2f}"
        axes.set_xlabel(caption, color="firebrick" if found.novel else "darkgreen", weight="bold")
row[4].text(0.5, 0.5, "→", size=30, ha="center", va="center")
row[0].set_title("Train", loc="left")
row[5].set_title("Predict", loc="left")
save(figure, __file__)
