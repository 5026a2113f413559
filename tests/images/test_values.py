"""Deep data: units, bands, rare structures, fills, a fourth band and named channels."""

import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import texloom
from probe import GrayProbe, Probe, prepared
from scenes import write_geotiff
from texloom import DataWarning, ImageError, RangeWarning
from texloom.images.pixels import picture_digests, resized


def field(seed, sigma=1.0, side=48):
    """Smoothed noise, from 0 to 1."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), sigma)
    return (noise / noise.std() / 6 + 0.5).clip(0, 1)


def levels(*fields):
    return np.rint(np.dstack(fields) * 255).astype(np.uint8)


def write_channels(path, pixels, names, imagej=False):
    metadata = {"axes": "CYX", **({"Labels": names} if imagej else {"Channel": {"Name": names}})}
    options = {"imagej": True} if imagej else {"ome": True, "photometric": "minisblack"}
    tifffile.imwrite(path, np.moveaxis(pixels, 2, 0), metadata=metadata, **options)
    return path


@pytest.mark.parametrize("seed", range(12))
def test_features_do_not_change_with_unit_type_gain_or_container(tmp_path, seed):
    rng = np.random.default_rng(seed)
    bands, top = rng.choice([1, 2, 3, 5]), rng.choice([20, 100, 1000, 2000])
    counts = np.rint(
        np.dstack([field(9 * seed + k) ** rng.uniform(1, 4) for k in range(bands)]) * top
    )
    counts[5:8, 5:8] += 20 * top * (seed % 2)
    gains, offsets = 10 ** rng.uniform(-6, 4, bands), rng.uniform(-top, top, bands)
    other = (counts + offsets) * gains
    haralick = texloom.descriptor("haralick", channels="each", color_space="none")
    expected = haralick.fit_transform([counts.astype(np.uint16)])
    tifffile.imwrite(tmp_path / "pages.tif", np.moveaxis(other, 2, 0), photometric="minisblack")
    write_geotiff(tmp_path / "scene.tif", other)
    forms = [counts.astype(np.int32), counts.astype(">f4"), other, *tmp_path.iterdir()]
    for form in forms + [(counts / 4096).astype(np.float16)] * (seed % 2 == 0):
        assert_array_equal(haralick.fit_transform([form]), expected)


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_small_values_are_no_black_picture(dtype):
    small = (0.002 * field(0)).astype(dtype)
    assert np.ptp(prepared(small)) > 200
    digests = [picture_digests(one) for one in (small, small / 2)]
    assert digests[0][0] != digests[1][0]


def test_only_colour_shares_a_range():
    bands = np.dstack([field(0) * 5000, field(1) * 50, field(2) * 5000])
    assert np.ptp(prepared(bands)[..., 1]) < 20
    assert np.ptp(prepared(bands, color_space="none")[..., 1]) > 200
    assert np.ptp(prepared(bands[..., :2])[..., 1]) > 200


def test_value_range_takes_a_pair_for_each_band():
    pixels = levels(field(0), field(1))
    assert_array_equal(prepared(pixels * [4, 0.5], value_range=[0, 1020, 0, 127.5]), pixels)
    with pytest.raises(ImageError, match="2 bands in use, and value_range has 3"):
        prepared(pixels, value_range=[[0, 1]] * 3)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("side", [2, 5, 16])
def test_rare_structures_and_their_ground_both_keep_their_detail(sign, side):
    values = np.random.default_rng(0).normal(1000, 30, (128, 128))
    values[:side, :side] += 3000
    values[-side:, -side:] += 30_000
    found = sign * prepared(sign * values)[..., 0].astype(int)
    ground, dim, bright = found[20:-20], found[:side, :side], found[-side:, -side:]
    assert ground.std() > 12
    assert ground.max() + 10 < dim.min() <= dim.max() < bright.min() - 10


def test_a_hot_pixel_changes_nothing_else():
    values = 1000 + 200 * field(0, side=128)
    hot = values.copy()
    hot[0, 0] = 1e9
    assert np.abs(prepared(hot).astype(int) - prepared(values))[1:].max() <= 1


@pytest.mark.parametrize(
    ("dtype", "fill", "name"),
    [("f4", -9999, "-9999"), ("i2", -32768, "-32768"), ("f4", np.finfo("f4").min, "least float")],
)
def test_an_undeclared_fill_is_left_out_and_named(dtype, fill, name):
    clean = (3000 * field(0)).astype(dtype)
    filled = np.vstack([clean, np.full((20, 48), fill, dtype)])
    fitted = Probe().fit([clean])
    with pytest.warns(DataWarning, match=name):
        assert_array_equal(Probe().fit_transform([filled]), fitted.transform([clean]))
    with pytest.warns(DataWarning, match=name):
        assert_array_equal(fitted.transform([filled]), fitted.transform([clean]))
    assert (Probe(nodata="none").fit_transform([filled]) != fitted.transform([clean])).any()


def test_a_depth_of_minus_9999_among_others_is_data():
    depths = np.rint(-11_000 * field(0))
    depths[0, 0] = -9999
    assert_array_equal(
        Probe().fit_transform([depths]), Probe(nodata="none").fit_transform([depths])
    )


def test_nodata_states_a_fill(cli, tmp_path):
    pixels = levels(field(0), field(1), field(2)).clip(1)
    pixels[:10], pixels[30:, :, 1] = 0, 0
    source = write_geotiff(tmp_path / "a.tif", pixels)
    cli("map", source, "-d", "color_stats", "-w", 3, "--nodata", 0, "-o", tmp_path / "b.tif")
    assert_array_equal(np.isnan(tifffile.imread(tmp_path / "b.tif")[:, 5, 0]), np.arange(48) < 9)


@pytest.mark.parametrize("dtype", ["u1", "i2"])
def test_an_empty_band_is_named_and_the_others_are_used(tmp_path, dtype):
    cube = (1 + np.dstack([field(k) for k in range(5)]) * 120).astype(dtype)
    cube[..., 3] = 0
    source = write_geotiff(tmp_path / "a.tif", cube, nodata=0)
    expected = texloom.texture_map(cube, texloom.descriptor("lbp", bands=[0, 1, 2, 4]), 5)
    with pytest.warns(DataWarning, match="band 3 holds no value"):
        assert_array_equal(texloom.texture_map(source, "lbp", 5), expected)
    with pytest.raises(ImageError, match="its band 3 holds no value"):
        Probe().fit([cube]).transform([source])


@pytest.mark.parametrize("suffix", ["tif", "png"])
def test_a_fourth_band_is_data_or_alpha_for_the_whole_set(tmp_path, suffix):
    def saved(name, fourth):
        pixels, path = levels(field(0), field(1), field(2), fourth), tmp_path / f"{name}.{suffix}"
        write_geotiff(path, pixels) if suffix == "tif" else PIL.Image.fromarray(pixels).save(path)
        return path, pixels

    infrared, full = saved("infrared", field(3)), saved("full", np.ones((48, 48)))
    cut = saved("cut", field(3) > 0.4)
    as_data = Probe().fit([infrared[0], infrared[0], cut[0]])
    for path, pixels in (infrared, full, cut):
        assert_array_equal(as_data.describe(path), Probe().describe(pixels))
    as_alpha = Probe().fit([infrared[0], full[0], cut[0]])
    for path, pixels in (infrared, full, cut):
        hidden = (pixels[..., 3:] == 0).repeat(3, axis=2)
        shown = np.ma.MaskedArray(pixels[..., :3], hidden)
        assert_array_equal(as_alpha.describe(path), Probe().describe(shown))


@pytest.mark.parametrize("imagej", [False, True])
@pytest.mark.parametrize("name", ["haralick", ["haralick", "lbp"], ["lbp", "color_stats"]])
def test_named_channels_are_measured_apart_in_any_order(tmp_path, name, imagej):
    pixels, names = levels(field(0, 0.6), field(1, 2), field(2, 4)), ["DNA", "Actin", "Mito"]
    write_channels(tmp_path / "a.tif", pixels, names, imagej)
    write_channels(tmp_path / "b.tif", pixels[..., ::-1], names[::-1], imagej)
    table = texloom.extract(tmp_path, name, cache=False)
    assert_array_equal(*table.features)
    first = texloom.descriptor(name if isinstance(name, str) else name[0])
    own = table.features[0, ["Actin_" in column for column in table.names]]
    assert_allclose(own[: len(first.get_feature_names_out())], first.describe(pixels[..., 1]))
    other = write_channels(tmp_path / "c.tif", pixels, ["DNA", "Tubulin", "Mito"], imagej)
    with pytest.raises(ImageError, match="its channels are DNA, Tubulin, Mito"):
        table.descriptor.describe(other)


def test_luma_is_for_colour_alone(tmp_path):
    pixels = levels(field(0), field(1), field(2))
    mean = GrayProbe().describe(np.rint(pixels.mean(axis=2)).astype(np.uint8))
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(pixels, 2, 0), photometric="minisblack")
    assert_array_equal(GrayProbe().fit_transform([tmp_path / "a.tif"])[0], mean)
    assert_array_equal(GrayProbe(color_space="none").describe(pixels), mean)
    assert (GrayProbe().describe(pixels) != mean).any()


def test_scales_and_offsets_make_files_compare(tmp_path):
    counts = np.rint(1000 * field(0)).astype(np.int16)
    for name, stored, scale, offset in (("a", counts, 0.5, 0), ("b", 2 * counts + 8, 0.25, -2)):
        with rasterio.open(
            write_geotiff(tmp_path / f"{name}.tif", stored[..., None]), "r+"
        ) as file:
            file.scales, file.offsets = [scale], [offset]
    assert_array_equal(texloom.read_image(tmp_path / "b.tif"), counts / 2)
    assert_array_equal(*texloom.extract(tmp_path, "haralick", cache=False).features)


def test_a_range_that_leaves_one_level_names_the_image():
    with pytest.warns(RangeWarning, match="image 1: the value range leaves a band of it with one"):
        Probe(value_range=(0, 1e6)).transform([1e6 * field(0), field(0)])


def test_one_direction_with_pairs_is_enough():
    line = np.ma.masked_all((5, 5), np.uint8)
    line[2] = 0, 3, 0, 3, 0
    assert texloom.descriptor("haralick").describe(line)[1] == 9
    assert texloom.texture_map(line, "haralick", 3, features="contrast")[2, 2, 0] == 9


@pytest.mark.parametrize(
    ("name", "scale", "scales"),
    [
        ("haralick", "distances", (1, 10)),
        ("lbp", "radius", (1, 6)),
        ("multiscale_cn", "windows", (5, 21)),
        ("mrsar", "distances", (1, 9)),
    ],
)
def test_a_small_object_keeps_what_can_be_measured(name, scale, scales):
    pixels, labels = levels(field(0)), np.ones((48, 48), np.uint8)
    labels[:8, :8] = 2
    extra = {"multiscale_cn": {"thresholds": 0.1}, "mrsar": {"window": 5}}.get(name, {})
    both, fine = (texloom.descriptor(name, **{scale: own}, **extra) for own in (scales, scales[0]))
    expected = fine.describe(pixels[:8, :8])
    for descriptor in (both, texloom.descriptor("concat", descriptors=[both, "hog"])):
        extractor = texloom.features.fit(descriptor, [pixels])
        (batch,) = extractor.describe([pixels], texloom.features.Objects([labels]))
        assert_allclose(batch.rows[1, : len(expected)], expected)
        assert np.isnan(batch.rows[1, len(expected) :]).all()


def test_resizing_does_not_smear_a_fill():
    values = np.float32(100 + field(0))
    values[:10] = -9999
    small = resized(values, 20)
    assert ((small == -9999) | (np.abs(small - 100.5) < 1)).all()
    assert (small[:4] == -9999).all()


def test_enlarging_has_a_limit():
    with pytest.raises(ImageError, match="enlarge it to 20000 × 20000, and the limit"):
        resized(levels(field(0)), 20_000)


def test_raw_values_leave_a_fill_out_too(tmp_path):
    values = np.float32(100 + field(0))
    tifffile.imwrite(tmp_path / "a.tif", np.vstack([values, np.full((5, 48), -9999, "f4")]))
    radiomics = texloom.descriptor("radiomics", families="stat")
    with pytest.warns(DataWarning, match="-9999"):
        table = texloom.extract(tmp_path, radiomics, cache=False)
    assert table.features[0, table.names.index("stat_mean")] == pytest.approx(values.mean())


def test_a_table_of_deep_data_comes_with_its_ranges_and_calibration(cli, tmp_path):
    source = write_geotiff(tmp_path / "a.tif", np.dstack([field(0) * 900, field(1)]))
    said = cli("extract", source, "-d", "lbp", "-o", tmp_path / "t.csv").stderr
    saved = texloom.tables.load_calibration(tmp_path / "t.csv.calibration").calibration_
    assert saved.ranges() in said
    assert_allclose(saved.value_range, [(0, 900), (0, 1)], rtol=0.1, atol=60)
