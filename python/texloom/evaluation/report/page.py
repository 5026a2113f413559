"""Filling a report's template. Whatever is put into one is escaped."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import jinja2

from texloom._utils.arrays import Array
from texloom.images.thumbnail import preview

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Drawing:
    """What the templates' `figure` macro shows. `file` is where a copy is saved, if one is."""

    svg: str
    caption: str
    file: str = ""

    @classmethod
    def of(cls, draw: Callable[[], "Figure"], caption: str, file: str = "") -> "Drawing":
        from texloom.evaluation.report.style import as_svg

        return cls(as_svg(draw, file or caption), caption, file)


def html(package: str, template: str, context: Mapping[str, Any]) -> str:
    """A page from a template in the package's ``templates`` folder, which extends page.html."""
    return environment(package, autoescape=True).get_template(template).render(context)


def environment(package: str, **options: Any) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(name) for name in (package, "texloom.evaluation.report")]
    made = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    made.filters |= {
        "percent": _percent,
        "duration": _duration,
        "p_value": lambda p: "< 0.001" if p < 0.001 else f"{p:.3f}",
        "number": lambda count: "–" if count is None else f"{count:,}",
    }
    return made


def picture(pixels: Array, side: int) -> str:
    """Any image as a data URL, at most `side` pixels each way."""
    return "data:image/jpeg;base64," + base64.b64encode(preview(pixels, side)).decode()


def thumbnail(pixels: Array, side: int = 128) -> str:
    """The `picture` of an image's central square."""
    least = min(pixels.shape[:2])
    top, left = ((length - least) // 2 for length in pixels.shape[:2])
    return picture(pixels[top : top + least, left : left + least], side)


def _percent(share: float | None) -> str:
    if share is None:
        return "–"
    # Only a perfect score may read 100.0.
    return f"{100 * (min(share, 0.999) if share < 1 - 1e-12 else share):.1f}"


def _duration(seconds: float | None) -> str:
    if not seconds:
        return "–"
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"
