import os
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing

import numpy as np
import PIL.Image
import pytest

import texloom
import toys
from pictures import texture
from texloom.features import Extractor, store
from toys import Centred, Steps

IMAGES = [texture(12, 12, seed=seed) for seed in range(8)]


def cached(descriptor, images=IMAGES, **options):
    """The rows, and how many of them had to be computed."""
    toys.measured.clear()
    rows = np.concatenate(
        [
            batch.rows
            for batch in Extractor.of(descriptor).describe(images, **{"cache": True} | options)
        ]
    )
    return rows, len(toys.measured)


def test_only_new_pixels_are_measured():
    assert cached(Steps(), IMAGES[2:5])[1] == 3
    rows, computed = cached(Steps(n_jobs=1))
    assert computed == 5
    assert np.array_equal(rows, Steps().transform(IMAGES))
    again, computed = cached(Steps(), [image.astype(np.uint16) * 257 for image in IMAGES])
    assert computed == 0
    assert np.array_equal(again, rows)


def test_the_first_time_taken_is_remembered():
    first, second = (
        sum(b.seconds for b in Extractor.of(Steps()).describe(IMAGES, cache=True)) for _ in range(2)
    )
    assert first == second > 0


def test_parameters_calibration_mask_and_shape_each_change_the_key():
    cached(Steps())
    assert cached(Steps(power=2))[1] == 8
    counts = [cached(Centred().fit(train))[1] for train in (IMAGES[:4], IMAGES[4:], IMAGES[:4])]
    assert counts == [8, 8, 0]
    black = np.zeros((12, 12, 3), np.uint8)
    masked = np.ma.masked_array(black, np.arange(black.size).reshape(black.shape) < 3)
    counts = [cached(Steps(), [image])[1] for image in (black, masked, black.reshape(6, 24, 3))]
    assert counts == [1, 1, 1]


def test_no_cache_neither_reads_nor_writes():
    cached(Steps(), cache=False)
    assert not store.entries()
    cached(Steps())
    assert cached(Steps(), cache=False)[1] == 8


def test_an_image_with_nothing_to_measure_is_rejected_among_cached_ones():
    class Picky(Steps):
        def measure(self, image):
            return super().measure(image) if image.pixels.any() else np.nan

    rows, _ = cached(Picky())
    errors = []
    images = texloom.ImageSet([0 * IMAGES[0], *IMAGES], on_error=errors.append)
    assert np.array_equal(cached(Picky(), images)[0], rows)
    assert [error.image for error in errors] == ["image 0"]


def test_damage_anywhere_never_gives_wrong_features():
    right, _ = cached(Steps())
    (entry,) = store.entries()
    sound = np.fromfile(entry.file, np.uint8)
    used = np.flatnonzero(sound)
    random = np.random.default_rng(0)
    spoilt = [sound[:size] for size in (0, 50, 5000, len(sound) - 100)]
    for _ in range(150):
        spoilt.append(sound.copy())
        spoilt[-1][random.choice(used, 3)] ^= random.integers(1, 256, 3, np.uint8)
    for content in spoilt:
        content.tofile(entry.file)
        store.entries()
        assert np.array_equal(cached(Steps())[0], right)
    entry.file.write_text("not a database, though it is long enough to have a header")
    assert [cached(Steps())[1] for _ in range(2)] == [8, 0]


def test_a_record_under_another_key_is_not_believed():
    right, _ = cached(Steps())
    with closing(sqlite3.connect(store.entries()[0].file)) as database, database:
        database.execute("UPDATE records SET record = (SELECT max(record) FROM records)")
    rows, computed = cached(Steps())
    assert np.array_equal(rows, right)
    assert computed == 7


def test_a_cache_that_cannot_be_made_is_done_without(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TEXLOOM_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.warns(store.CacheWarning, match="without the cache"):
        assert np.array_equal(cached(Steps())[0], Steps().transform(IMAGES))


def test_clearing_the_cache_does_not_disturb_a_run():
    many = [texture(12, 12, seed=seed) for seed in range(3)]
    running = Extractor.of(Steps()).describe(many, cache=True)
    next(running)
    store.clear()
    assert not list(running)
    assert [cached(Steps(), many)[1] for _ in range(2)] == [3, 0]


def test_the_least_recently_used_files_make_room(monkeypatch):
    for power in (1, 2, 3):
        cached(Steps(power=power))
    for age, entry in enumerate(store.entries()):
        os.utime(entry.file, (0, 1000 * entry.parameters["power"] - age))
    cached(Steps(power=1))
    monkeypatch.setattr(store, "MAX_BYTES", 2 * entry.size)
    cached(Steps(power=4))
    assert {entry.parameters["power"] for entry in store.entries()} == {1, 3, 4}


def test_the_command_lists_and_clears_only_the_cache(cli):
    cached(Steps())
    (store.folder() / "mine.txt").write_text("kept")
    assert "8 records" in cli("cache").stdout
    assert cli("cache", "clear").returncode == 0
    assert [file.name for file in store.folder().iterdir()] == ["mine.txt"]
    assert "0 records" in cli("cache", "list").stdout


@pytest.mark.parametrize("joined", [False, True])
def test_an_edited_helper_of_a_plugin_gets_fresh_features(tmp_path, monkeypatch, joined):
    plugin = """
        import texloom
        from gain import GAIN

        class Level(texloom.Descriptor):
            def measure(self, image):
                return [GAIN * image.pixels.mean()]

            def feature_names(self, layers):
                return ["level"]
    """
    (tmp_path / "level.py").write_text(textwrap.dedent(plugin))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    rows = []
    for gain in (1, 2):
        (tmp_path / "gain.py").write_text(f"GAIN = {gain}")
        descriptor = __import__("level").Level()
        if joined:
            descriptor = texloom.descriptor("concat", descriptors=[descriptor])
        rows.append(cached(descriptor)[0])
        del sys.modules["level"], sys.modules["gain"]
    assert np.array_equal(rows[1], 2 * rows[0])


@pytest.mark.slow
def test_two_runs_share_a_cache_and_a_killed_one_leaves_its_work():
    script = """
        import numpy as np
        from texloom.features import Extractor
        from texloom.features import store
        from toys import Steps

        store._SECONDS_A_COMMIT = 0
        images = list(np.random.default_rng(0).integers(0, 256, (400, 128, 128, 3), np.uint8))
        print("ready", flush=True)
        input()
        for number, _ in enumerate(Extractor.of(Steps(n_jobs=1)).describe(images, cache=True)):
            if number == 4:
                print("midway", flush=True)
                input()
    """
    command = [sys.executable, "-W", "error", "-c", textwrap.dedent(script)]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    options["env"] = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, **options) as one, subprocess.Popen(command, **options) as two:
        assert [run.stdout.readline() for run in (one, two)] == ["ready\n"] * 2
        for run in (one, two):
            run.stdin.write("\n")
        assert [run.stdout.readline() for run in (one, two)] == ["midway\n"] * 2
        for run in (one, two):
            run.kill()
    images = list(np.random.default_rng(0).integers(0, 256, (400, 128, 128, 3), np.uint8))
    rows, computed = cached(Steps(), images)
    assert 0 < computed < 300
    assert np.array_equal(rows, Steps().transform(images))


def test_an_index_made_again_measures_neither_its_tiles_nor_their_quarters(tmp_path, monkeypatch):
    for seed in range(3):
        PIL.Image.fromarray(texture(seed=seed)).save(tmp_path / f"{seed}.png")
    texloom.build_index(tmp_path, tmp_path / "first.index", "lbp", tiles=24, n_jobs=1)
    monkeypatch.delattr(Extractor, "rows")
    assert len(texloom.build_index(tmp_path, tmp_path / "second.index", "lbp", tiles=24)) == 3
