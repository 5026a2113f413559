"""Runs each guide from top to bottom, in an empty folder, as a reader would.

| Block | What is done with it |
|---|---|
| ``python`` | Run. A page's blocks share their variables |
| ``console`` | Each ``$ texloom …`` is run, and must exit with 0 and print what is shown, if |
|             | anything is; ``...`` stands for any text. ``$ python FILE`` runs that file |
| Any, whose first line is ``# NAME.SUFFIX`` | Saved as that file |
| ``sh``, and any other | Nothing: these install, serve, or need the reader's own data |
"""

import re
import runpy
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GUIDES = [ROOT / "README.md", *sorted(ROOT.glob("docs/guides/*.md"))]


def follow(text, cli):
    variables = {"__name__": "__main__"}
    for language, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text):
        if file := re.match(r"# ([\w-]+\.\w+)\n", block):
            Path(file[1]).write_text(block, encoding="utf-8")
        elif language == "python":
            exec(block, variables)
        elif language == "console":
            for step in re.split(r"(?m)^\$ ", block.replace("\\\n", ""))[1:]:
                command, _, shown = step.partition("\n")
                run(command, shown, cli)


def run(command, shown, cli):
    program, *arguments = shlex.split(command, comments=True)
    if program == "python":
        runpy.run_path(*arguments, run_name="__main__")
        return
    assert program == "texloom", f"{command}: put other programs in an sh block"
    done = cli(*arguments)
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    pattern = ".*".join(map(re.escape, (shown or "...").split("...")))
    printed = done.stdout.replace("\\", "/")
    assert re.fullmatch(pattern, printed, re.DOTALL), f"{command}\n{printed}"


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_runs_and_prints_what_it_shows(page, cli):
    follow(page.read_text(encoding="utf-8"), cli)


@pytest.mark.parametrize(
    "block",
    [
        "console\n$ texloom --version\nanother program ...",
        "console\n$ texloom --version\n$ texloom predict missing.model .",
        "python\nassert False",
    ],
)
def test_a_wrong_example_is_noticed(block, cli):
    with pytest.raises(AssertionError):
        follow(f"```{block}\n```\n", cli)
