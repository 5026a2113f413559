"""A small picture of a segmentation, gathered as its tiles go by."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from texloom.images.boxes import Box
from texloom.segmentation.cells import NO_CLASS
from texloom.segmentation.legend import Legend
from texloom.segmentation.segmenter import TilePrediction

_LONGEST_SIDE = 640
_MOST_ENTRIES = 40
_LONGEST_NAME = 30


class Preview:
    def __init__(self, shape: tuple[int, int], legend: Legend) -> None:
        self.legend, self.counts = legend, np.zeros(len(legend.names), np.int64)
        self._stride = math.ceil(max(shape) / _LONGEST_SIDE)
        small = [math.ceil(side / self._stride) for side in shape]
        self._small = TilePrediction(
            np.zeros(small, int), np.zeros(small), np.zeros((*small, 3), "u1")
        )

    def add(self, tile: Box, prediction: TilePrediction) -> None:
        self.counts += np.bincount(prediction.codes.ravel() + 1, minlength=len(self.counts) + 1)[1:]
        stride = self._stride
        taken = tuple(slice(-side.start % stride, None, stride) for side in tile.slices)
        put = tuple(
            slice(-(-side.start // stride), -(-side.stop // stride)) for side in tile.slices
        )
        for small, whole in zip(self._small, prediction, strict=True):
            small[put] = whole[taken]

    def save(self, path: Path) -> None:
        """The raster, its classes and their confidence, with a legend of the commonest classes."""
        codes, confidence, picture = self._small
        opaque = 255 * (codes != NO_CLASS)
        tinted = 0.8 * self.legend.colors[codes] + 0.2 * picture.mean(axis=2, keepdims=True)
        shown = [k for k in np.argsort(-self.counts)[:_MOST_ENTRIES] if self.counts[k]]
        aspect = np.clip(codes.shape[0] / codes.shape[1], 0.15, 2)
        height = 4.6 * aspect + 0.7 + 0.25 * math.ceil(len(shown) / 5)
        figure = Figure(figsize=(15, height), layout="constrained")
        panels = figure.subplots(1, 3)
        for axes, colors in zip(panels, (picture, tinted), strict=False):
            axes.imshow(np.dstack([colors, opaque]).astype(np.uint8))
        heat = panels[2].imshow(np.where(opaque, confidence, np.nan), vmin=0, vmax=1, cmap="magma")
        figure.colorbar(heat, cax=panels[2].inset_axes((1.02, 0, 0.03, 1)))
        for axes, title in zip(panels, ("Raster", "Classes", "Confidence"), strict=True):
            axes.set_title(title)
            axes.set_axis_off()
        names, shares = self.legend.names, self.counts / self.counts.sum()
        entries = [
            Patch(
                color=self.legend.colors[k] / 255,
                label=f" {names[k][:_LONGEST_NAME]}  ({shares[k]:.1%})",
            )
            for k in sorted(shown)
        ]
        key = figure.legend(handles=entries, loc="outside lower center", ncols=5, frameon=False)
        for text in key.get_texts():
            text.set_parse_math(False)
        figure.savefig(path, format="png", dpi=110, pil_kwargs={"compress_level": 1})
