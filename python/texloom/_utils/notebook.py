"""HTML for the ``_repr_html_`` by which a result shows itself in a notebook. Text stays text."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice

MOST_ROWS = 30


def table(header: Sequence[object], rows: Iterable[Sequence[object]], caption: str = "") -> str:
    """The first `MOST_ROWS` rows. A float has four digits, and `None` is an empty cell."""
    shown = list(islice(rows, MOST_ROWS + 1))
    shown[MOST_ROWS:] = [["…"] * len(header) for _ in shown[MOST_ROWS:]]
    body = "".join(_row("td", row) for row in shown)
    return f"<table><caption>{escape(caption)}</caption>{_row('th', header)}{body}</table>"


def gallery(pictures: Iterable[tuple[bytes | None, str]]) -> str:
    """JPEGs side by side, each over its caption. `None` leaves the caption alone."""
    figures = "".join(
        f'<figure style="margin: 0">{_image(jpeg) if jpeg else ""}'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
        for jpeg, caption in islice(pictures, MOST_ROWS)
    )
    return f'<div style="display: flex; flex-wrap: wrap; gap: 1em">{figures}</div>'


def _image(jpeg: bytes) -> str:
    return f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'


def _row(tag: str, cells: Sequence[object]) -> str:
    texts = (f"{c:.4g}" if isinstance(c, float) else "" if c is None else str(c) for c in cells)
    return f"<tr>{''.join(f'<{tag}>{escape(text)}</{tag}>' for text in texts)}</tr>"
