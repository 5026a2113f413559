"""Filling the templates. Whatever is put into one is escaped for its language."""

from collections.abc import Mapping
from typing import Any

import jinja2
import yaml

from texloom.experiment.report.style import printable
from texloom.experiment.significance import LEVEL

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "µ": r"\textmu{}",
        "–": "--",
    }
)


def html(context: Mapping[str, Any]) -> str:
    return _environment(autoescape=True).get_template("report.html").render(context)


def latex(context: Mapping[str, Any]) -> str:
    environment = _environment(
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        finalize=lambda value: printable(str(value)).translate(_LATEX),
    )
    return environment.get_template("table.tex").render(context)


def _environment(**options: Any) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    environment.globals["level"] = LEVEL
    environment.filters |= {
        "percent": _percent,
        "duration": _duration,
        "p_value": lambda p: "< 0.001" if p < 0.001 else f"{p:.3f}",
        "number": lambda count: "–" if count is None else f"{count:,}",
        "yaml": lambda tree: yaml.safe_dump(
            tree, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
    }
    return environment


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
