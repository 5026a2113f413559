"""The sidebar. It is added as the site is built, so that the pages stay plain Markdown.

A new page appears in its folder's section by itself, after those that are named here.
"""

from pathlib import Path

from sphinx.application import Sphinx

FIRST = {
    "guides": ["classify", "defects", "segment", "measure", "extract", "map", "search", "compare"],
    "reference": ["api", "commands", "images"],
}


def toctree(entries: list[str], caption: str = "") -> str:
    options = [":hidden:", ":glob:", *([f":caption: {caption}"] if caption else [])]
    return "\n".join(["\n\n```{toctree}", *options, "", *entries, "```\n"])


def pages(root: Path, folder: str) -> list[str]:
    """Those that `FIRST` names, then the others by title."""
    found = [page.stem for page in sorted((root / folder).glob("*.md"), key=Path.read_bytes)]
    first = [name for name in FIRST[folder] if name in found]
    return [f"{folder}/{name}" for name in dict.fromkeys(first + found)]


def add_navigation(app: Sphinx, page: str, source: list[str]) -> None:
    if page == "index":
        source[0] += toctree(["install"])
        source[0] += toctree(pages(app.srcdir, "guides"), "Guides")
        source[0] += toctree(pages(app.srcdir, "reference"), "Reference")
        source[0] += toctree(["methods/index", "benchmarks/index", "architecture"], "Background")
    elif page.endswith("/index"):
        source[0] += toctree(["*"])
    elif page == "reference/api":
        source[0] += toctree(["api/texloom", "api/texloom.*"])


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_navigation)
