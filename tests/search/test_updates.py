import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from folders import save
from texloom import TexloomError, synthetic
from texloom.search import build_index, describing, open_index
from texloom.search.database import transaction

QUERY = synthetic.texture("moss", 99, 48)


def ranking(index):
    return {match.path.name: match.distance for match in index.search(QUERY, 100)}


def counts(index):
    return tuple(getattr(index.changes, k) for k in ("added", "updated", "moved", "removed"))


@pytest.fixture
def decoded(monkeypatch):
    """The names of the files that indexing decodes from here on."""
    names, read = [], describing.read_raw
    monkeypatch.setattr(
        describing, "read_raw", lambda path: names.append(Path(path).name) or read(path)
    )
    return names


def test_only_what_changed_is_described_and_the_metric_stays(index, images, decoded):
    before = ranking(index)
    save(images / "new.png", synthetic.texture("bark", 0, 48))
    save(images / "sand" / "sand_0.png", QUERY)
    (images / "sand" / "sand_1.png").unlink()
    (images / "sand" / "sand_2.png").rename(images / "renamed.png")
    (images / "sand" / "sand_3.png").touch()
    assert counts(build_index(images, index.path)) == (1, 1, 1, 1)
    assert sorted(decoded) == ["new.png", "sand_0.png"]

    after = ranking(index)
    assert after.pop("sand_0.png") < 1e-12 < after.pop("new.png")
    before["renamed.png"] = before.pop("sand_2.png")
    assert after == {k: v for k, v in before.items() if k not in ("sand_0.png", "sand_1.png")}

    content = index.path.read_bytes()
    assert counts(build_index(images, index.path)) == (0, 0, 0, 0)
    assert index.path.read_bytes() == content
    build_index([], index.path, refit=True)
    assert ranking(index)["moss_0.png"] != after["moss_0.png"]


def test_a_file_renamed_in_a_folder_that_is_not_named_stays(cli, index, images, tmp_path):
    (images / "linked").symlink_to((images / "moss").rename(tmp_path / "elsewhere"))
    build_index(images, index.path)
    (images / "sand" / "sand_0.png").rename(images / "sand" / "beach.png")
    (images / "linked" / "moss_0.png").rename(images / "linked" / "green.png")
    query = save(images / "not_named.png", QUERY)
    assert "2 of these images cannot be found" in cli("search", index.path, query).stderr
    assert ": 2 moved; 12 in all" in cli("index", "-o", index.path).stderr
    assert not cli("search", index.path, query).stderr
    assert counts(build_index(images, index.path)) == (1, 0, 0, 0)


def test_an_edit_that_keeps_size_and_date_is_noticed(tmp_path):
    file = save(tmp_path / "a.bmp", synthetic.texture("sand", 0, 48))
    build_index(file, tmp_path / "index")
    status = file.stat()
    os.utime(save(file, QUERY), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert counts(build_index(file, tmp_path / "index")) == (0, 1, 0, 0)


def test_naming_one_folder_keeps_the_others_until_they_are_forgotten(images, tmp_path):
    for name in ("moss", "sand"):
        index = build_index(images / name / "*.png", tmp_path / "index")
    assert len(index) == 8
    assert len(build_index([], index.path, forget=images / "moss")) == 4
    with pytest.raises(TexloomError, match="none to forget"):
        build_index([], index.path, forget=images / "mos")


def test_a_folder_that_is_unmounted_or_misspelt_empties_nothing(cli, index, images, tmp_path):
    other = save(tmp_path / "other" / "new.png", QUERY).parent
    images.rename(tmp_path / "unmounted")
    images.mkdir()
    for place in (images, tmp_path / "imagse"):
        assert cli("index", place, "-o", index.path).returncode == 2
    assert "--forget" in cli("index", other, "-o", index.path).stderr
    assert "bring them back" in cli("index", other, "-o", index.path, "--refit").stderr
    assert len(index) == 13
    assert cli("index", "-o", index.path, "--forget", images).returncode == 0
    assert len(index) == 1


def test_a_linked_folder_that_is_away_stays_and_an_emptied_one_goes(index, images, tmp_path):
    share = save(tmp_path / "share" / "far.png", QUERY).parent
    (images / "shared").symlink_to(share)
    build_index(images, index.path)
    share.rename(tmp_path / "unmounted")
    for file in (images / "moss").iterdir():
        file.unlink()
    assert counts(build_index(images, index.path)) == (0, 0, 0, 4)
    assert counts(build_index(images, index.path, forget=images / "shared")) == (0, 0, 0, 1)


@pytest.mark.parametrize("moved", ["both", "index", "images"])
def test_it_can_be_moved_with_its_images_or_without(index, images, tmp_path, decoded, moved):
    before, file = ranking(index), index.path
    index.links.add(QUERY, image=images / "moss" / "moss_0.png")
    if moved == "both":
        home = shutil.copytree(images.parent, tmp_path / "a" / "b #?%", copy_function=shutil.copy)
        shutil.rmtree(images.parent)
        images, file = home / images.name, home / file.name
    elif moved == "index":
        file = file.rename(tmp_path / "elsewhere.index")
    else:
        images = images.rename(tmp_path / "renamed")
        build_index(images, file)
    for _ in range(2):
        index = open_index(file)
        assert ranking(index) == before
        assert all(match.path.is_relative_to(images) for match in index.search(QUERY))
        assert moved == "images" or next(iter(index.links)).target.startswith(str(images))
        save(images / "new.png", QUERY)
        assert counts(build_index(images, file)) == (1, 0, 0, 0)
        (images / "new.png").unlink()
        assert counts(build_index(images, file)) == (0, 0, 0, 1)
    assert set(decoded) == {"new.png"}


def test_another_descriptor_or_tile_size_needs_a_refit(cli, index, images):
    for options in (["-d", "lbp"], ["--tiles", 24], ["-d", "ring_cn", "-p", "bands=0"]):
        done = cli("index", images, "-o", index.path, *options)
        assert (done.returncode, "--refit" in done.stderr) == (2, True)
    assert cli("index", "-o", index.path, "-d", "lbp", "--tiles", 24, "--refit").returncode == 0
    assert cli("index", images, "-o", index.path, "--refit").returncode == 0
    assert (type(index.descriptor).__name__, index.tiles, len(index)) == ("LBP", 24, 12)
    assert "8 to 16,384" in cli("index", "-o", index.path, "--tiles", 1, "--refit").stderr


def test_an_unreadable_image_is_named_and_its_old_vector_goes(cli, images, tmp_path):
    file = tmp_path / "index"
    (images / "empty.png").touch()
    done = cli("index", images, "-o", file)
    assert (done.returncode, done.stderr.count("empty.png"), len(open_index(file))) == (1, 1, 12)
    (images / "moss" / "moss_0.png").write_bytes(b"\x89PNG")
    done = cli("index", images, "-o", file)
    assert (done.returncode, "moss_0.png" in done.stderr, len(open_index(file))) == (1, True, 11)


def test_the_calibration_is_frozen_until_a_refit(cli, tmp_path):
    for seed in range(20):
        save(tmp_path / f"{seed}.png", synthetic.texture("sand", seed, 16)[..., 0])
    file = build_index(tmp_path, tmp_path / "index").path
    save(tmp_path / "colour.png", QUERY)
    assert "--refit" in cli("index", tmp_path, "-o", file).stderr
    assert cli("index", tmp_path, "-o", file, "--refit").returncode == 0
    assert open_index(file).search(QUERY)[0].path.name == "colour.png"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' names are always text")
def test_a_name_that_is_not_text_is_kept(cli, images, tmp_path):
    odd = save(images / os.fsdecode(b"caf\xe9.png"), QUERY)
    index = build_index(images, tmp_path / "index")
    assert index.search(QUERY)[0].path == odd
    assert "caf\\udce9.png" in cli("search", index.path, odd).stdout


def test_a_reader_sees_the_last_revision_during_a_write(index):
    before = ranking(index)
    with transaction(index.path, write=True) as database:
        database.execute("PRAGMA cache_size = 1")
        database.execute("DELETE FROM items")
        database.put(revision="next", ballast=bytes(1 << 20))
        assert ranking(open_index(index.path)) == before
    assert ranking(index) == {}


def test_of_two_runs_at_once_the_later_is_refused(index, images):
    save(images / "new.png", QUERY)

    def interfere(stage, *_):
        if stage == "describing":
            build_index(images, index.path, "lbp", refit=True)
            index.links.add(QUERY, text="meanwhile")

    with pytest.raises(TexloomError, match="another run"):
        build_index(images, index.path, progress=interfere)
    assert (len(ranking(index)), len(index.links)) == (13, 1)


KILLED = """
import os, sys
from texloom.search import build_index, items

def add(database, *arguments, real=items.add):
    database.execute("PRAGMA cache_size = 1")
    real(database, *arguments)
    database.put(ballast=bytes(1 << 20))
    os._exit(9)

items.add = add
build_index(sys.argv[1], sys.argv[2], "lbp", tiles=8, refit=True)
"""


@pytest.mark.parametrize("first_run", [True, False])
def test_a_kill_in_the_midst_of_writing_loses_nothing(index, images, first_run):
    index.links.add(QUERY, text="kept")
    before, file = ranking(index), index.path.with_name("new") if first_run else index.path
    assert subprocess.run([sys.executable, "-c", KILLED, images, file]).returncode == 9
    assert file.with_name(f"{file.name}-wal").stat().st_size
    if first_run:
        with pytest.raises(TexloomError, match="is empty"):
            open_index(file)
        build_index(images, file)
    assert ranking(open_index(file)) == pytest.approx(before)
    assert len(index.links) == 1
    assert {path.name for path in file.parent.iterdir()} == {"images", "images.index", file.name}


def test_a_file_that_is_no_index_is_never_overwritten(cli, images, tmp_path):
    with closing(sqlite3.connect(tmp_path / "own.db")) as database:
        database.execute("CREATE TABLE mine (x)")
    for file in (tmp_path / "own.db", images / "moss" / "moss_0.png"):
        content = file.read_bytes()
        done = cli("index", images, "-o", file, "--refit")
        why = "also an input" if file.suffix == ".png" else "not a texloom index"
        assert (done.returncode, why in done.stderr) == (2, True)
        assert file.read_bytes() == content


def test_damage_gives_a_message_or_else_changes_no_distance(index):
    index.links.add(QUERY[:16, :16], text="x")
    before, content, rng = (
        list(ranking(index).values()),
        index.path.read_bytes(),
        np.random.default_rng(0),
    )
    pages, messages = len(content) // 4096, []
    spoiled = [content[: len(content) // 2]]
    for page in [*range(9), *range(pages - 6, pages)]:
        for start in (page * 4096, page * 4096 + 3000, page * 4096 + 4070):
            spoiled.append(content[:start] + rng.bytes(24) + content[start + 24 :])
    for data in spoiled:
        index.path.write_bytes(data)
        try:
            assert list(ranking(open_index(index.path)).values()) == before
            list(open_index(index.path).links)
        except TexloomError as error:
            messages.append(str(error))
    assert len(messages) > 10
    assert all("damaged" in message and str(index.path) in message for message in messages)
