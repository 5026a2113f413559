"""docs/architecture.md describes the package as it is."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")


def test_the_diagram_is_the_contract():
    layers = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    rows = [row.replace("(", "").replace(")", "") for row in layers["contracts"][0]["layers"]]
    assert PAGE.split("```text\n")[1].split("```")[0].splitlines() == rows


def test_every_folder_is_described():
    table = "".join(line.split("|")[1] for line in PAGE.splitlines() if line.startswith("| `"))
    folders = [file.parent.name for file in (ROOT / "python/texloom").glob("*/__init__.py")]
    assert len(folders) > 15
    assert [name for name in folders if f"`{name}`" not in table] == []
