"""No output replaces a file of another kind, and outputs that belong together appear together."""

import csv
import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest

import texloom
from folders import labelled, save
from pictures import texture
from texloom import TexloomError
from texloom._utils import kinds
from texloom._utils.files import atomic, together, write_csv
from texloom._utils.outputs import check_outputs
from texloom.tables.writers import FEATURE_TABLE
from toys import Steps

IMAGE = "p/moss/moss_0.png"
COMMANDS = {
    "t.csv": "extract p -d lbp -o t.csv",
    "t.npz": "extract p -d lbp -o t.npz",
    "t.parquet": "extract p -d lbp -o t.parquet",
    "c": "extract p -d lbp -o t.csv --save-calibration c",
    "m": "train p -d lbp -o m",
    "ix": "index p -d lbp -o ix",
    "map.tif": f"map {IMAGE} -d haralick -w 7 --step 8 -o map.tif",
    **{f"s.{end}": f"show {IMAGE} -d lbp -o s.{end}" for end in ("png", "jpg", "svg", "pdf")},
}
posix = pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labelled(tmp_path / "p", ("moss", "sand"), range(3))


def write_foreign(name):
    path = Path(name)
    if path.suffix in (".tif", ".png", ".jpg"):
        save(path, texture())
    elif path.suffix == ".npz":
        np.savez(path, features=np.eye(2))
    elif path.suffix == ".parquet":
        pandas = pytest.importorskip("pandas")
        pandas.DataFrame({"path": ["a.png"], "f1": [0.5]}).to_parquet(path)
    else:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"path,weight,height\r\na.png,0.5,1.25\r\n")
    return path.read_bytes()


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_foreign_file_is_replaced_only_by_force_and_our_own_freely(cli, name):
    words = COMMANDS[name].split()
    write_foreign(name)
    before = contents()
    refused = cli(*words)
    assert (refused.returncode, contents()) == (2, before)
    assert f"{name} exists" in refused.stderr
    assert "--force" in refused.stderr
    assert cli(*words, "--force").returncode == 0
    assert Path(name).read_bytes() != before[Path(name)]
    assert cli(*words).returncode == 0


@pytest.mark.parametrize("name", ["report.html", "results.csv", "figures/1-confusion.svg"])
def test_a_run_keeps_a_foreign_file_in_its_folder(name):
    Path("r").mkdir()
    write_foreign(f"r/{name}")
    with pytest.raises(TexloomError, match="exists, and is not"):
        texloom.experiment.run({"dataset": "p"}, output="r", progress=pytest.fail)


def test_a_run_that_fails_while_writing_leaves_the_earlier_one_whole(monkeypatch):
    results = texloom.experiment.run({"dataset": "p", "descriptors": ["lbp"]}, output="r", n_jobs=1)
    before, replace = contents("r"), Path.replace

    def fail_on_the_report(draft, target):
        if Path(target).name == "report.html" and draft.suffix == ".partial":
            raise OSError("the disk is full")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", fail_on_the_report)
    object.__setattr__(results, "title", "newer")
    with pytest.raises(OSError, match="full"):
        texloom.experiment.write_outputs(results, "r")
    assert contents("r") == before


def test_a_table_is_known_whatever_its_columns_until_someone_saves_it_again():
    texloom.extract("p", Steps(), output="t.csv")
    shutil.copy("t.csv", "copy.csv")
    assert FEATURE_TABLE.matches(Path("copy.csv"))
    rows = list(csv.reader(Path("t.csv").read_text().splitlines()))
    assert len(rows) == 7
    write_csv("t.csv", rows[0], rows[1:])
    assert not FEATURE_TABLE.matches(Path("t.csv"))


def test_an_unmarked_table_is_known_by_its_features_unless_a_column_was_added():
    write_csv("old.csv", ["path", "p8_r1_ones0", "p8_r1_ones1"], [["a.png", 0.25, 0.75]])
    write_csv("added.csv", ["path", "p8_r1_ones0", "species"], [["a.png", 0.25, "oak"]])
    assert FEATURE_TABLE.matches(Path("old.csv"))
    assert not FEATURE_TABLE.matches(Path("added.csv"))


def test_one_kind_of_ours_does_not_replace_another():
    texloom.extract("p", "lbp", save_calibration="c")
    with pytest.raises(TexloomError, match="not a texloom model"):
        texloom.train("p", descriptor="lbp").save("c")


def test_an_input_is_never_replaced_under_any_name():
    os.link(IMAGE, "other.png")
    with pytest.raises(TexloomError, match="also an input"):
        check_outputs([("other.png", kinds.marked("drawing"))], [np.eye(2), IMAGE], force=True)


def test_a_set_that_fails_changes_nothing():
    write_csv("a.csv", ["old"], [])
    write_csv("stale.csv", ["old"], [])
    before = contents()

    def interrupted():
        with together() as outputs:
            write_csv("a.csv", ["new"], [])
            with together():
                write_csv("b.csv", ["new"], [])
            outputs.remove("stale.csv")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert contents() == before


@posix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444])
def test_a_file_keeps_its_permissions_and_its_draft_is_private(mode):
    Path("a").touch()
    Path("a").chmod(mode)
    with atomic("a") as draft:
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    assert stat.S_IMODE(Path("a").stat().st_mode) == mode


@posix
@pytest.mark.parametrize("exists", [False, True])
def test_the_cache_is_its_owners_alone(monkeypatch, exists):
    if exists:
        Path("cache").mkdir(0o755)
    monkeypatch.setenv("TEXLOOM_CACHE", "cache")
    texloom.extract("p", "lbp")
    modes = [path.stat().st_mode & 0o077 for path in (Path("cache"), *Path("cache").iterdir())]
    assert modes == [0, 0]
