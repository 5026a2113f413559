"""The Markdown pages: their links, and the names that they show, lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("plugins/*/*.md")]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_resolves(page):
    assert not list(broken_links(page))


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    links = ["#the-spec_file", "page.md", "https://example.org/a#b", "gone.md", "page.md#comment"]
    text = "".join(f"[text]({link})\n" for link in links)
    page.write_text(f"## The `spec_file`\n```sh\n# comment\n```\n{text}")
    assert list(broken_links(page)) == ["gone.md", "page.md#comment"]


RESOLVE = """
import functools, gc, os, sys
# Other libraries are imported once, here, so that each child is quick.
import jinja2, matplotlib.figure, PIL.Image, pydantic.fields, sklearn.model_selection, tifffile
import texloom

gc.disable()
for name in sys.argv[1:]:
    if os.fork() == 0:
        try:
            functools.reduce(getattr, name.split(".")[1:], texloom)
        except Exception:
            print(name, flush=True)
        os._exit(0)
    os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_every_dotted_name_resolves_in_a_fresh_process():
    text = "\n".join(p.read_text(encoding="utf-8") for p in PAGES if p.name != "CHANGELOG.md")
    names = set(re.findall(r"(?<![\w./=-])texloom(?:\.\w+)+", text)) - {"texloom.schema.json"}
    assert "texloom.train" in names
    command = [sys.executable, "-c", RESOLVE, *sorted(names), "texloom.maps.missing"]
    unresolved = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert unresolved.split() == ["texloom.maps.missing"]
