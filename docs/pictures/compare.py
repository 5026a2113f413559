"""The accuracy of five descriptors on synthetic textures, with its interval."""

import tempfile
from pathlib import Path

from matplotlib.figure import Figure

import texloom
from drawing import save
from texloom.experiment.demo import write_demo

with tempfile.TemporaryDirectory() as folder:
    write_demo(Path(folder))
    descriptors = ["color_stats", "hog", "haralick", "lbp", "ring_cn"]
    results = texloom.run({"dataset": f"{folder}/images", "descriptors": descriptors})
    scores = texloom.experiment.summary(results)["results"]

figure = Figure(figsize=(10, 2.6), layout="constrained")
axes = figure.subplots()
for score in sorted(scores, key=lambda score: score["accuracy"]):
    name, accuracy = score["descriptor"], 100 * score["accuracy"]
    axes.plot([100 * end for end in score["accuracy_interval"]], [name, name], color="C0")
    axes.plot(accuracy, name, "o", color="C0")
    axes.annotate(
        f"{accuracy:.0f}", (accuracy, name), (0, 6), textcoords="offset points", ha="center"
    )
axes.set(xlabel="Accuracy on eight synthetic textures (%), with its 95% interval", xlim=(0, 102))
axes.margins(y=0.15)
axes.spines[["top", "right"]].set_visible(False)
save(figure, __file__)
