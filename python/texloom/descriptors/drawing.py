"""Drawing what a descriptor sees."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
import PIL.Image
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from texloom._utils.arrays import Array
from texloom.base.scikit import clone
from texloom.descriptors.base import Descriptor
from texloom.descriptors.capabilities import HasPicture, Panel
from texloom.features import Extractor
from texloom.images.image_set import Source
from texloom.images.raw_values import RawValues
from texloom.images.stack import Image
from texloom.images.thumbnail import displayed

_PANEL_INCHES = 3.2
_LONGEST_SIDE = 2048
_SHOWN_SIDE = 500
_STRIP = 48
_MOST_BARS = 128
_MOST_LEGEND_ENTRIES = 10


def draw(image: Source, descriptor: Descriptor) -> Figure:
    """Draw an image, as prepared, beside what a descriptor finds in it.

    A descriptor that has no picture of its own shows its features. With ``channels="each"``, the
    first layer stands for all.

    Parameters
    ----------
    image : path or array
        The image.
    descriptor : Descriptor
        If it is not fitted, a copy is fitted on this image alone.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with its ``savefig``.

    Examples
    --------
    >>> figure = texloom.draw(texloom.synthetic.texture("bark"), texloom.descriptor("lbp"))
    >>> figure.axes[0].get_title()
    'image'
    """
    if not hasattr(descriptor, "calibration_"):
        descriptor = clone(descriptor).fit([image])
    extractor = Extractor.of(descriptor)
    ready, prepared = extractor.descriptor, extractor.prepare_image(image)
    seen = next(iter(extractor.as_measured([prepared.stack()])[0]))
    found = ready.panels(seen) if isinstance(ready, HasPicture) else None
    is_raw = isinstance(extractor.calibration, RawValues)
    panels = {
        "image": _picture(_stretched(seen) if is_raw else seen),
        **(found or {"features": ready.describe(image)}),
    }

    rows = math.ceil(len(panels) / 4)
    columns = math.ceil(len(panels) / rows)
    figure = Figure(figsize=(_PANEL_INCHES * columns, _PANEL_INCHES * rows), layout="constrained")
    for index, (title, panel) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, index)
        axes.set_title(title, fontsize=10, parse_math=False)
        _draw_panel(axes, panel)
    return figure


def _stretched(raw: Image) -> Image:
    """Raw values as levels; of a volume, its middle slice."""
    middle = len(raw.pixels) // 2 if raw.pixels.ndim == 4 else slice(None)
    levels = np.array(displayed(raw.pixels[middle]).convert("RGB"))
    return Image(levels, None if raw.valid is None else raw.valid[middle])


def _picture(image: Image) -> Array:
    """The first three layers as colour, or the first as grey; masked pixels are transparent."""
    colors = image.pixels[..., [0, 1, 2] if image.pixels.shape[2] >= 3 else [0, 0, 0]]
    return colors if image.valid is None else np.dstack([colors, image.valid * np.uint8(255)])


def _draw_panel(axes: Axes, panel: Panel) -> None:
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    if isinstance(panel, Mapping):
        for name, curve in panel.items():
            color = f"tab:{name}" if name in ("red", "green", "blue", "gray") else None
            x, y = curve.T if curve.ndim == 2 else (np.arange(len(curve)), curve)
            # A line through one point would be invisible.
            marker = "o" if len(curve) == 1 else ""
            axes.plot(x, y, label=name, color=color, linewidth=1.2, marker=marker)
        if len(panel) <= _MOST_LEGEND_ENTRIES:
            axes.legend(fontsize=7, frameon=False)
    elif panel.ndim == 1 and len(panel) <= _MOST_BARS:
        axes.bar(np.arange(len(panel)), panel)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    elif panel.ndim == 1:
        axes.stairs(panel, fill=True)
    else:
        step = math.ceil(max(panel.shape[:2]) / _LONGEST_SIDE)
        _draw_raster(axes, panel[::step, ::step])


def _draw_raster(axes: Axes, raster: Array) -> None:
    scale = ScalarMappable(cmap="magma")
    if (factor := max(raster.shape[:2]) // _SHOWN_SIDE) > 1:
        # matplotlib would average the colours too, but in several copies as floats.
        if raster.ndim == 2:
            values: Array = np.ma.masked_invalid(raster)
            scale.norm.autoscale(values)
        else:
            values = raster.clip(0, 1) if raster.dtype.kind == "f" else raster.astype(np.uint8)
        strips = (values[top : top + _STRIP] for top in range(0, len(values), _STRIP))
        colors = np.concatenate([scale.to_rgba(strip, bytes=True) for strip in strips])
        axes.imshow(PIL.Image.fromarray(colors).reduce(factor))
    else:
        scale = axes.imshow(raster, cmap="magma")
    axes.set_axis_off()
    if raster.ndim == 2:
        axes.figure.colorbar(scale, ax=axes, shrink=0.7).ax.tick_params(labelsize=8)
