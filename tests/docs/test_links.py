"""The Markdown pages: their links, and the names that they show, lead somewhere."""

import inspect
import re
from pathlib import Path

import pytest

import texloom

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


def resolves(name):
    """Whatever has been imported before: a submodule counts only if its package exports it."""
    parent = texloom
    for part in name.split(".")[1:]:
        value = getattr(parent, part, None)
        if value is None or (inspect.ismodule(value) and part not in parent.__all__):
            return False
        parent = value
    return True


def test_every_dotted_name_resolves():
    text = "\n".join(p.read_text(encoding="utf-8") for p in PAGES if p.name != "CHANGELOG.md")
    names = set(re.findall(r"(?<![\w./=-])texloom(?:\.\w+)+", text)) - {"texloom.schema.json"}
    assert "texloom.train" in names
    assert [name for name in sorted(names) if not resolves(name)] == []


def test_a_missing_name_or_a_module_that_needs_its_own_import_is_noticed():
    assert resolves("texloom.maps.write_map")
    assert texloom.maps.mapping
    assert not resolves("texloom.maps.mapping")
    assert not resolves("texloom.maps.missing")
