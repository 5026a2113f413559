"""The Markdown pages: relative links lead somewhere, and the plugin that they show works."""

import importlib
import re
from pathlib import Path

import pytest

from texloom.testing import check_descriptor

ROOT = Path(__file__).parents[1]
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


def test_the_manuals_plugin_keeps_the_contract(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
    blocks = [code for code in re.findall(r"(?s)```python\n(.*?)```", page) if "Textons" in code]
    (tmp_path / "textons.py").write_text(blocks[0], encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    check_descriptor(importlib.import_module("textons").Textons())
