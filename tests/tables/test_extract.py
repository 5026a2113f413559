import os
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_array_equal
from pyarrow import parquet

import texloom
from folders import features, records, save
from pictures import texture
from texloom import ImageError, TexloomError

LBP = texloom.descriptor("lbp")
PICTURES = [texture(seed=seed) for seed in range(5)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index, picture in enumerate(PICTURES):
        save(tmp_path / "in" / f"{index}.png", picture)
    return tmp_path


def test_the_three_formats_hold_the_descriptors_exact_rows(folder, cli, monkeypatch):
    monkeypatch.setattr("texloom.features.extractor._BATCH_BYTES_A_THREAD", 1)
    monkeypatch.setattr("texloom.tables.writers._ROW_GROUP_BYTES", 100)
    for name in ("t.csv", "t.parquet", "t.NPZ"):
        assert cli("extract", "in", "-d", "lbp", "-o", name).returncode == 0
    rows, names = LBP.transform(PICTURES), LBP.get_feature_names_out().tolist()
    paths = [os.path.join("in", f"{index}.png") for index in range(5)]  # noqa: PTH118

    assert_array_equal(features(folder / "t.csv"), rows)
    assert list(records(folder / "t.csv")[0]) == ["path", *names]
    assert [record["path"] for record in records(folder / "t.csv")] == paths
    columns = {"path": paths, **dict(zip(names, rows.T.tolist(), strict=True))}
    assert parquet.read_table("t.parquet").to_pydict() == columns
    with np.load("t.NPZ") as archive:
        assert_array_equal(archive["features"], rows)
        assert (archive["paths"].tolist(), archive["names"].tolist()) == (paths, names)
    table = texloom.extract("in", "lbp")
    assert_array_equal(table.features, rows)
    assert (table.paths, table.names, table.count) == (paths, names, 5)


def test_patterns_and_files_count_each_image_once(folder):
    table = texloom.extract(["in/3.png", "in/[0-3].png"], "lbp")
    assert_array_equal(table.features, LBP.transform([PICTURES[i] for i in (3, 0, 1, 2)]))


def test_several_descriptors_each_get_their_own_parameters(folder, cli):
    options = "-d lbp -d haralick -d lbp -p lbp2.radius=2 -p levels=16 -p points=4"
    assert cli("extract", "in", *options.split(), "-o", "t.csv").returncode == 0
    members = [
        texloom.descriptor("lbp", points=4),
        texloom.descriptor("haralick", levels=16),
        texloom.descriptor("lbp", points=4, radius=2),
    ]
    expected = np.hstack([member.fit_transform(PICTURES) for member in members])
    assert_array_equal(features(folder / "t.csv"), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("in -o t.xlsx", "should end in"),
        ("gone -o t.csv", "no such file or folder"),
        ("in -d lpb -o t.csv", "did you mean 'lbp'"),
        ("in -d lbp,glcm -p radus=2 -o t.csv", "did you mean 'radius'"),
        ("in -d lbp,glcm -p lbp.radus=2 -o t.csv", "'radus'"),
        ("in -d lbp,glcm -p hog.x=2 -o t.csv", "unknown member 'hog'"),
        ("in -d lbp -p radius=100 --save-calibration c -o t.csv", "none of the images"),
        ("in -d lbp -j 0 -o t.csv", "n_jobs=0"),
        ("in -d lbp --save-calibration in/0.png -o t.csv", "also an input"),
        ("in -d lbp --save-calibration t.csv -o t.csv", "both"),
        ("in -d lbp --calibration in/0.png -o t.csv", "not a texloom calibration"),
        ("in -d lbp --masks in -o t.csv", "holds the images too"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(folder, cli, options, message):
    done = cli("extract", *options.split())
    assert (done.returncode, message in done.stderr.splitlines()[-1]) == (2, True), done.stderr
    assert [path.name for path in folder.iterdir()] == ["in"]
    assert_array_equal(texloom.read_image("in/0.png"), PICTURES[0])


def test_a_saved_calibration_makes_a_later_table_comparable(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    deep = [texture(bands=None, seed=seed) * np.uint16(9 + seed) for seed in range(4)]
    for month, places in (("may", [0, 1, 2]), ("june", [2, 3])):
        for place in places:
            save(tmp_path / month / f"{place}.png", deep[place])
    cli("extract", "may", "-d", "glcm", "--save-calibration", "c", "-o", "may.csv")
    cli("extract", "june", "-d", "glcm", "-o", "alone.csv")
    shared = features(tmp_path / "may.csv")[2]
    assert (features(tmp_path / "alone.csv")[0] != shared).any()
    for named in ([], ["-d", "glcm"]):
        assert cli("extract", "june", *named, "--calibration", "c", "-o", "j.csv").returncode == 0
        assert_array_equal(features(tmp_path / "j.csv")[0], shared)
    refused = cli("extract", "june", "-d", "lbp", "--calibration", "c", "-o", "j.csv")
    assert "leave those out" in refused.stderr


@pytest.mark.parametrize("suffix", ["csv", "parquet", "npz"])
def test_colour_after_many_grey_files(tmp_path, suffix, monkeypatch):
    monkeypatch.setattr("texloom.features.extractor._BATCH_BYTES_A_THREAD", 1)
    images = [texture(8, 8, bands=3 if seed == 99 else None, seed=seed) for seed in range(100)]
    for index, image in enumerate(images):
        save(tmp_path / f"{index}.png", image)
    texloom.extract(tmp_path, "color_stats", output=tmp_path / f"t.{suffix}")
    table = texloom.datasets.feature_table.read_feature_table(tmp_path / f"t.{suffix}")
    assert_array_equal(table.rows, texloom.descriptor("color_stats").fit_transform(images))


def test_masks_are_matched_by_name_and_are_not_images(folder, cli):
    keep = np.zeros((48, 40), bool)
    keep[5:30, 3:25] = True
    for index in range(4):
        save(folder / "in" / "masks" / f"{index}_mask.tif", keep * np.uint8(index + 1))
    done = cli("extract", "in", "-d", "lbp", "--masks", "in/masks", "-o", "t.csv")
    assert (done.returncode, "4.png: it has no mask" in done.stderr) == (1, True)
    expected = LBP.transform([picture[5:30, 3:25] for picture in PICTURES])
    assert_array_equal(features(folder / "t.csv"), expected[:4])
    one_for_all = texloom.extract("in/*.png", "lbp", masks="in/masks/0_mask.tif")
    assert_array_equal(one_for_all.features, expected)


def _palette(path, labels):
    image = PIL.Image.fromarray(labels.astype(np.uint8))
    image.putpalette([200, 10, 10] * 256)
    image.save(path, format="PNG")


@pytest.mark.parametrize(
    ("write", "factor"),
    [
        (lambda path, labels: tifffile.imwrite(path, labels.astype(np.uint16)), 1),
        (lambda path, labels: tifffile.imwrite(path, labels.astype(np.float32)), 1),
        (lambda path, labels: tifffile.imwrite(path, labels.astype(np.uint32)), 400_000_000),
        (
            lambda path, labels: save(
                path, np.dstack([labels >> 16, 0 * labels, 0 * labels]).astype("u1")
            ),
            65536,
        ),
        (_palette, 1),
    ],
)
def test_a_row_for_each_object(folder, cli, write, factor):
    labels = np.zeros((48, 40), np.int64)
    labels[2:30, 2:30], labels[10:16, 10:38], labels[40, 5] = 2, 7, 9
    write(folder / "labels.tif", labels * factor)
    done = cli("extract", "in/[01].png", "-d", "lbp", "--objects", "labels.tif", "-o", "t.csv")
    assert done.returncode == 1
    assert f"1.png, object {9 * factor}: nothing to measure" in done.stderr
    assert [int(r["object"]) for r in records(folder / "t.csv")] == [2 * factor, 7 * factor] * 2
    masked = [
        np.ma.MaskedArray(picture, np.dstack([labels != number] * 3))
        for picture in PICTURES[:2]
        for number in (2, 7)
    ]
    assert_array_equal(features(folder / "t.csv", keys=2 + 3 + 4 * 3), LBP.transform(masked))


def test_objects_go_to_parquet_and_npz(folder):
    save(folder / "labels.png", np.repeat(np.uint8([1, 3]), 24 * 40).reshape(48, 40))
    for name in ("t.npz", "t.parquet"):
        texloom.extract("in/0.png", "lbp", objects="labels.png", output=name)
    with np.load("t.npz") as archive:
        assert archive["objects"].tolist() == [1, 3]
    assert parquet.read_table("t.parquet")["object"].to_pylist() == [1, 3]
    save(folder / "labels.png", np.ones((9, 9), np.uint8))
    with pytest.raises(ImageError, match="40 × 48, and its label image"):
        texloom.extract("in/0.png", "lbp", objects="labels.png")


def test_an_input_is_never_overwritten(folder):
    (folder / "in" / "0.png").rename("picture.npz")
    with pytest.raises(TexloomError, match="also an input"):
        texloom.extract("picture.npz", "lbp", output=folder / "picture.npz")


@pytest.mark.skipif(os.name == "nt", reason="limits a file's size as POSIX does")
def test_a_full_disk_leaves_each_earlier_output_whole(folder, cli):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for name in ("t.csv", "t.parquet", "t.npz"):
        cli("extract", "in", "-d", "lbp", "-o", name)
        before = (folder / name).read_bytes()
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
        try:
            done = cli(*f"extract in -d lbp -p mapping=plain --no-cache -o {name}".split())
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (done.returncode, done.stderr) == (2, f"error: {folder / name}: File too large\n")
        assert (folder / name).read_bytes() == before
    assert not list(folder.glob(".*"))


def test_a_kill_in_mid_write_leaves_the_earlier_output_whole(folder):
    (folder / "t.csv").write_text("earlier")
    script = """if True:
        import os, texloom.descriptors.base
        texloom.features.extractor._BATCH_BYTES_A_THREAD = 1
        lbp = texloom.descriptor("lbp", mapping="plain", points=12)
        kill = lambda _, n, __: n > 1 and os._exit(9)
        texloom.extract("in", lbp, output="t.csv", force=True, progress=kill)
    """
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    assert (folder / "t.csv").read_text() == "earlier"
    assert len(list(folder.glob(".t.csv.*.partial"))) == 1


def test_a_file_named_in_two_ways_has_one_row(folder):
    table = texloom.extract(["in", folder / "in", "in/../in/*.png"], "lbp")
    assert_array_equal(table.features, LBP.transform(PICTURES))


def test_a_calibration_replaces_only_a_calibration(folder, cli):
    earlier = save(folder / "other.png", PICTURES[0]).read_bytes()
    statuses = [
        cli("extract", "in", "-d", "lbp", "-o", "t.csv", "--save-calibration", name).returncode
        for name in ("c", "c", "other.png")
    ]
    assert (statuses, (folder / "other.png").read_bytes()) == ([0, 0, 2], earlier)


def test_a_jpeg_is_no_label_image(folder):
    labels = save(folder / "labels.jpg", np.ones(PICTURES[0].shape[:2], np.uint8))
    with pytest.raises(ImageError, match="JPEG, which alters the numbers"):
        texloom.extract("in", "lbp", objects=labels)


def test_a_member_of_concat_takes_parameters(folder, cli):
    done = cli("extract", "in", "-d", "concat", "-p", "lbp.points=4", "-o", "t.csv")
    assert done.returncode == 0
    assert sum(name.startswith("lbp_") for name in records(folder / "t.csv")[0]) == 6
