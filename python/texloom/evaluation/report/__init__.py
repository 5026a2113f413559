"""What every offline report shares: the page and its style, figures and thumbnails."""

from texloom.evaluation.report.page import Drawing, html, picture, thumbnail

__all__ = ["Drawing", "html", "picture", "thumbnail"]
