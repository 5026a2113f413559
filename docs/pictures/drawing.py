"""What the pictures' scripts share. `python docs/pictures/NAME.py` draws NAME.png beside itself."""

import io
from pathlib import Path

import PIL.Image
from matplotlib.figure import Figure


def panels(columns: int, rows: int = 1, height: float = 3.2):
    """A figure as wide as a page, and its axes, without ticks or frames."""
    figure = Figure(figsize=(10, height), layout="constrained")
    axes = figure.subplots(rows, columns)
    for one in figure.axes:
        one.set(xticks=[], yticks=[], frame_on=False)
    return figure, axes


def save(figure: Figure, script: str) -> None:
    """Write the figure as `script`'s PNG, in 256 colours to keep the repository small."""
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png", dpi=110)
    picture = PIL.Image.open(drawn).convert("RGB").quantize(kmeans=2)
    picture.save(Path(script).with_suffix(".png"), optimize=True)
