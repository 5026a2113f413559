"""The ranked tables as LaTeX. Whatever is put into them is escaped."""

from collections.abc import Mapping
from typing import Any

from texloom.evaluation.report.page import environment
from texloom.evaluation.report.style import printable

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


def tables(context: Mapping[str, Any]) -> str:
    templates = environment(
        "texloom.experiment.report",
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        finalize=lambda value: printable(str(value)).translate(_LATEX),
    )
    return templates.get_template("table.tex").render(context)
