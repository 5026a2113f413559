import re
import runpy
import shlex
from pathlib import Path

TUTORIAL = (Path(__file__).parents[1] / "docs/tutorial.md").read_text(encoding="utf-8")


def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(python|console)\n(.*?)```", TUTORIAL, re.DOTALL)
    (_, script), (_, first_command), *steps = blocks
    assert first_command == "$ python make_images.py\n"
    Path("make_images.py").write_text(script)
    runpy.run_path("make_images.py")
    for language, text in steps:
        if language == "python":
            exec(text, {})
            continue
        command, _, shown = text.partition("\n")
        done = cli(*shlex.split(command.removeprefix("$ texloom ")))
        assert done.returncode == 0, done.stderr
        pattern = ".*".join(map(re.escape, shown.split("...")))
        assert re.fullmatch(pattern, done.stdout.replace("\\", "/"), re.DOTALL), done.stdout
    assert len(Path("features.csv").read_text().splitlines()) == 81
