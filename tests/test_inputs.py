"""The images that users bring, through every descriptor and through each command."""

import io
import json
import os
import shutil
import sys

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal

import texloom
from folders import features, labelled, records, save
from pictures import texture
from texloom import TexloomError
from texloom.plugins import builtin

SIDE = 48
INDEXED = PIL.Image.fromarray(texture(SIDE, SIDE)).quantize(200)
RGB = np.asarray(INDEXED.convert("RGB"))
GRAY = texture(SIDE, SIDE, bands=None)
HOLE = np.zeros((SIDE, SIDE), bool)
HOLE[:6, :9] = True

every_descriptor = pytest.mark.parametrize("name", builtin.texloom_descriptors())
# `radiomics` reports intensities in the data's own unit, so it has a test of its own.
in_any_unit = pytest.mark.parametrize(
    "name", [name for name in builtin.texloom_descriptors() if name != "radiomics"]
)


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """One picture, saved in every way that should change nothing."""
    folder = tmp_path_factory.mktemp("copies")
    for name in ("a.png", "é b.PNG", "a.bmp", "a.ppm", "a.jp2"):
        save(folder / name, RGB)
    save(folder / "a.webp", RGB, lossless=True)
    save(folder / "alpha.png", np.dstack([RGB, np.full_like(GRAY, 255)]))
    INDEXED.save(folder / "palette.png")
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    save(folder / "turned.png", np.rot90(RGB), exif=exif)
    (folder / "deep.png").write_bytes(imagecodecs.png_encode(RGB * np.uint16(257)))
    tifffile.imwrite(folder / "tiled.tif", RGB, tile=(16, 16), compression="zlib")
    tifffile.imwrite(folder / "planar.tif", np.moveaxis(RGB, 2, 0), photometric="rgb")
    tifffile.imwrite(folder / "float.tif", np.float32(RGB / 255), photometric="rgb")
    for name in (".DS_Store", "._a.png", "Thumbs.db", "notes.txt"):
        (folder / name).write_text("no image")
    return folder


COPIES = 13


@in_any_unit
def test_one_picture_however_it_is_saved(copies, name):
    table = texloom.extract(copies, name, cache=False)
    assert_array_equal(table.features, [table.descriptor.describe(RGB)] * COPIES)


@every_descriptor
def test_grey_files_among_colour_ones(tmp_path, name):
    for stem, pixels in {"a": GRAY, "b": np.dstack([GRAY] * 3), "c": RGB}.items():
        save(tmp_path / f"{stem}.png", pixels)
    rows = texloom.extract(tmp_path, name, cache=False).features
    assert_array_equal(rows[0], rows[1])


@in_any_unit
def test_deep_signed_and_float_data_keep_their_detail(tmp_path, name):
    twelve = GRAY * np.uint16(16) + texture(SIDE, SIDE, None, seed=1) % 16
    expected = texloom.descriptor(name).fit_transform([twelve])
    for pixels in (twelve, twelve.astype(np.int16) - 3000, twelve / 4096):
        tifffile.imwrite(tmp_path / "a.tif", pixels)
        assert_array_equal(texloom.extract(tmp_path, name, cache=False).features, expected)


@every_descriptor
@pytest.mark.parametrize("bands", [2, 4, 13])
def test_every_band_counts(tmp_path, name, bands):
    for seed in (1, 2):
        pixels = np.dstack([texture(32, 32, bands - 1), texture(32, 32, 1, seed, grain=seed)])
        options = {"photometric": "minisblack", "planarconfig": "contig"}
        tifffile.imwrite(tmp_path / f"{seed}.tif", pixels, **options)
    first, second = texloom.extract(tmp_path, name, cache=False).features
    assert (first != second).any()


@in_any_unit
def test_transparency_nan_nodata_and_a_mask_agree(tmp_path, name):
    save(tmp_path / "in/alpha.png", np.dstack([GRAY, ~HOLE * np.uint8(255)]))
    tifffile.imwrite(tmp_path / "in/nan.tif", np.where(HOLE, np.nan, GRAY / 255))
    nodata = [(42113, "s", 0, "-9999")]
    tifffile.imwrite(
        tmp_path / "in/nodata.tif", np.where(HOLE, -9999, np.int16(GRAY)), extratags=nodata
    )
    if not texloom.descriptor(name).supports_masks:
        with pytest.raises(TexloomError, match="cannot leave"):
            texloom.extract(tmp_path / "in", name)
        return
    table = texloom.extract(tmp_path / "in", name, cache=False)
    image = save(tmp_path / "plain.png", np.where(HOLE, 255 - GRAY, GRAY))
    masked = texloom.extract(image, table.descriptor, masks=save(tmp_path / "mask.png", ~HOLE))
    assert_array_equal(table.features, [masked.features[0]] * 3)
    assert (table.features[0] != table.descriptor.describe(GRAY)).any()


def test_radiomics_keeps_each_files_unit_and_leaves_out_the_same_pixels(copies, tmp_path):
    names = texloom.descriptor("radiomics").fit([RGB]).get_feature_names_out().tolist()
    frame = texloom.extract(copies, "radiomics", cache=False).to_pandas()
    scales = [
        {"deep": 257, "float": 1 / 255}.get(file.stem, 1) for file in texloom.find_images(copies)
    ]
    expected = texloom.descriptor("radiomics").describe(RGB)
    assert_array_equal(frame[names][np.equal(scales, 1)], [expected] * (COPIES - 2))
    assert (frame["stat_mean"] / scales).tolist() == pytest.approx([expected[0]] * COPIES)

    save(tmp_path / "in/alpha.png", np.dstack([GRAY, ~HOLE * np.uint8(255)]))
    tifffile.imwrite(tmp_path / "in/nan.tif", np.where(HOLE, np.nan, GRAY))
    holed, nodata = np.where(HOLE, -9999, np.int16(GRAY)), [(42113, "s", 0, "-9999")]
    tifffile.imwrite(tmp_path / "in/nodata.tif", holed, extratags=nodata)
    image = save(tmp_path / "plain.png", np.where(HOLE, 255 - GRAY, GRAY))
    (masked,) = texloom.extract(image, "radiomics", masks=save(tmp_path / "m.png", ~HOLE)).features
    assert_array_equal(texloom.extract(tmp_path / "in", "radiomics").features, [masked] * 3)
    assert masked[0] == pytest.approx(GRAY[~HOLE].mean())


@every_descriptor
def test_flat_images_are_described_and_empty_ones_named(tmp_path, name):
    save(tmp_path / "black.png", 0 * GRAY)
    save(tmp_path / "clear.png", np.dstack([GRAY, 0 * GRAY]))
    save(tmp_path / "dot.png", GRAY[:1, :1])
    errors = []
    table = texloom.extract(tmp_path, name, on_error=errors.append, cache=False)
    unusable = ["clear.png"] + ["dot.png"] * (table.descriptor.smallest > 1)
    assert sorted(error.image for error in errors) == [str(tmp_path / n) for n in unusable]
    assert np.isfinite(table.features).all()


@st.composite
def odd_images(draw):
    dtype = np.dtype(
        draw(
            st.sampled_from(
                ["?", "u1", "i1", "<u2", ">u2", ">i2", "i4", "u8", "i8", "f2", "f4", ">f8"]
            )
        )
    )
    sides = st.sampled_from([1, 2, 3, 7, 16, 17, 24, 33])
    shape = (draw(sides), draw(sides), *draw(st.sampled_from([(), (1,), (2,), (3,), (4,)])))
    values = draw(arrays.arrays(dtype, st.integers(1, 6)))
    random = np.random.default_rng(draw(st.integers(0, 9)))
    image = values[random.integers(len(values), size=shape)]
    image = draw(st.sampled_from([np.asarray, np.asfortranarray, lambda a: a[::-1, ::-1]]))(image)
    image.flags.writeable = False
    hidden = draw(st.sampled_from([0, 0, 0.01, 0.5, 1]))
    return np.ma.MaskedArray(image, random.random(shape) < hidden) if hidden else image


@pytest.mark.filterwarnings("ignore::texloom.DataWarning", "ignore::texloom.RangeWarning")
@every_descriptor
@settings(max_examples=25)
@given(image=odd_images())
def test_any_array_gives_finite_features_or_a_clear_error(name, image):
    descriptor = texloom.descriptor(name)
    try:
        row = descriptor.fit([image]).describe(image)
    except TexloomError as error:
        reasons = ("at least", "nothing to measure", "masked")
        assert any(reason in str(error) for reason in reasons)  # noqa: PT017
        return
    assert np.isfinite(row).all()
    assert len(row) == len(descriptor.get_feature_names_out())
    assert_array_equal(row, descriptor.describe(image.astype(image.dtype.newbyteorder("="), "C")))


@pytest.fixture
def untidy(tmp_path, copies, monkeypatch):
    """Three classes, one of them the copies, with four files that cannot be used."""
    monkeypatch.chdir(tmp_path)
    folder = labelled(tmp_path / "in", ["moss", "sand"], range(6))
    shutil.copytree(copies, folder / "=1+1")
    save(folder / "=1+1/other.png", texture(SIDE, SIDE, seed=5))
    save(folder / "moss/grey.jpg", texture(32, 32, None, grain=4))
    (folder / "moss/empty.png").touch()
    (folder / "moss/cut.png").write_bytes((copies / "a.png").read_bytes()[:900])
    (folder / "sand/phone.heic").write_bytes(b"\0\0\0\x18ftypheic")
    tifffile.imwrite(folder / "sand/twelve.tif", GRAY * np.uint16(16))
    if os.name != "nt":
        (folder / "sand/loop").symlink_to(folder)
    return folder


UNUSABLE = ["cut.png", "empty.png", "phone.heic", "twelve.tif"]
USABLE = 12 + COPIES + 2


def assert_skips(done):
    skips = [line for line in done.stderr.splitlines() if line.startswith("skipped ")]
    assert [sum(name in line for line in skips) for name in UNUSABLE] == [1] * 4, done.stderr
    assert (done.returncode, len(skips)) == (1, 4)


def test_each_command_names_what_it_skips_and_does_the_rest(untidy, cli, monkeypatch):
    monkeypatch.chdir(untidy)
    assert_skips(cli("extract", ".", "-d", "lbp", "-o", "../t.csv"))
    assert len(features(untidy / "../t.csv")) == USABLE
    assert records(untidy / "../t.csv")[0]["path"].startswith("'=1+1")

    trained = cli("train", ".", "-d", "lbp", "-o", "../model")
    assert_skips(trained)
    assert f"{USABLE} images in {USABLE - COPIES + 1} groups" in trained.stdout

    assert_skips(cli("predict", "../model", ".", "-o", "../p.csv"))
    rows = records(untidy / "../p.csv")
    assert len(rows) == USABLE
    of_copies = [r for r in rows if "=1+1" in r["path"] and "other" not in r["path"]]
    assert {(r["label"], r["confidence"]) for r in of_copies} == {("'=1+1", rows[0]["confidence"])}

    paths = texloom.find_images(".")
    lines = b"".join(os.fsencode(path) + b"\n" for path in paths)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines)))
    streamed = cli("predict", "../model", "--stream")
    assert_skips(streamed)
    answers = list(map(json.loads, streamed.stdout.splitlines()))
    assert [answer["path"] for answer in answers] == list(map(str, paths))
    assert [a["confidence"] for a in answers if "label" in a] == [
        float(r["confidence"]) for r in rows
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("suffix", ["csv", "parquet", "npz"])
def test_awkward_names_stay_whole(tmp_path, suffix):
    for name in ('a, "b"\n.png', os.fsdecode(b"caf\xe9.png")):
        save(tmp_path / name, RGB)
    texloom.extract(tmp_path, "lbp", output=tmp_path / f"t.{suffix}")
    table = texloom.datasets.feature_table.read_feature_table(tmp_path / f"t.{suffix}")
    assert (len(table.names), table.names[0]) == (2, str(tmp_path / 'a, "b"\n.png'))
