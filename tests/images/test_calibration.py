import numpy as np
import PIL.Image
import pytest
import skimage.color
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pictures import texture
from probe import GrayProbe, Probe, prepared
from texloom import ImageError, ImageSet, RangeWarning, TexloomError
from texloom.images.values import robust_range

RGB = texture()
GRAY = texture(bands=None)
TWELVE_BIT = RGB.astype(np.uint16) * 16 + 3
COLORS = np.random.default_rng(0).integers(0, 256, (90, 90, 3), dtype=np.uint8)

STORED = {
    "x257": RGB * np.uint16(257),
    "big-endian": (RGB * np.uint16(257)).astype(">u2"),
    "float64": RGB / 255,
    "float32": RGB / np.float32(255),
    "float16": (RGB / 255).astype(np.float16),
    "whole floats": RGB.astype(float),
    "int64": RGB.astype(np.int64),
}


@pytest.mark.parametrize("stored", STORED.values(), ids=STORED)
def test_an_8_bit_picture_is_recognised_however_it_is_stored(stored):
    assert_array_equal(prepared(stored), RGB)
    assert_array_equal(prepared(stored, [RGB]), RGB)
    assert_array_equal(prepared(RGB, [stored]), RGB)
    assert_array_equal(prepared(stored, [stored, RGB]), RGB)
    assert_array_equal(Probe().describe(stored), Probe().describe(RGB))


def test_bool_is_black_and_white():
    assert_array_equal(prepared(GRAY > 128)[..., 0], (GRAY > 128) * 255)
    assert_array_equal(prepared((GRAY > 128) * 1.0)[..., 0], (GRAY > 128) * 255)


@pytest.mark.parametrize(
    "values",
    [TWELVE_BIT, TWELVE_BIT.astype(np.int16) - 2000, TWELVE_BIT / 9000, TWELVE_BIT * 1e-7 + 300],
    ids=["12-bit", "signed", "reflectance", "narrow"],
)
def test_other_data_is_quantised_in_order_and_a_hot_pixel_costs_no_detail(values):
    values = values.copy()
    values[0, 0, 0] = 30_000
    levels = prepared(values).ravel()
    assert (np.diff(levels[values.ravel().argsort()].astype(int)) >= 0).all()
    assert len(np.unique(levels)) > 200


@given(st.integers(1, 9000), st.integers(1, 7), st.integers(0, 99))
def test_the_range_is_numpys_percentiles(count, pieces, seed):
    values = np.random.default_rng(seed).normal(size=count + 1).round(seed % 4 + 1)
    values[0] = 9
    found = robust_range(np.array_split(values, pieces), len(values))
    assert_allclose(found, np.percentile(values, [0.1, 99.9]))


def test_the_range_is_the_extremes_where_the_percentiles_meet():
    sparse = np.full((100, 100), 1000, np.uint16)
    sparse[3, 3] = 1500
    assert Probe().fit([sparse]).calibration_.value_range == (1000, 1500)


def test_one_range_serves_all_images():
    dark, bright = TWELVE_BIT // 2, TWELVE_BIT
    assert prepared(dark, [dark, bright]).mean() < 0.6 * prepared(bright, [dark, bright]).mean()


def test_value_range_overrides():
    assert_array_equal(prepared(RGB * np.uint16(4), value_range=(0, 1020)), RGB)


def test_an_image_mostly_outside_the_range_is_named():
    with pytest.warns(RangeWarning, match="image 1"):
        Probe().fit([TWELVE_BIT]).transform([TWELVE_BIT, TWELVE_BIT + 5000])


@pytest.mark.parametrize(
    ("training", "image"),
    [(RGB, TWELVE_BIT), (TWELVE_BIT, RGB), (TWELVE_BIT, RGB / 255), (RGB, RGB.astype(np.uint16))],
)
def test_depths_that_do_not_compare_are_refused(training, image):
    with pytest.raises(ImageError, match=r"image 0: its .* values do not compare"):
        Probe().fit([training]).transform([image])


def test_deep_data_needs_a_fit():
    with pytest.raises(ImageError, match="fit the descriptor first"):
        Probe().describe(TWELVE_BIT)


@pytest.mark.parametrize("odd", [TWELVE_BIT, texture(bands=5)], ids=["depth", "bands"])
def test_the_odd_one_out_is_named_even_when_it_comes_first(odd):
    with pytest.raises(ImageError, match="image 0"):
        Probe().fit([odd, RGB, RGB])
    images = ImageSet([odd, RGB, RGB], on_error=lambda _: None)
    assert_array_equal(Probe().fit_transform(images), Probe().transform([RGB, RGB]))
    assert images.kept.tolist() == [1, 2]


def test_grey_among_colour_is_three_equal_channels():
    tripled = np.dstack([GRAY] * 3)
    assert_array_equal(prepared(GRAY, [GRAY, GRAY, RGB]), tripled)
    assert_array_equal(prepared(tripled, [GRAY])[..., 0], GRAY)
    with pytest.raises(ImageError, match="in colour"):
        prepared(RGB, [GRAY])
    with pytest.raises(TexloomError, match="call fit first"):
        Probe().transform([GRAY, RGB])


def test_bands_are_chosen_in_order_and_named():
    many = texture(bands=13)
    assert_array_equal(prepared(many, bands=[7, 2]), many[..., [7, 2]])
    assert Probe(bands=7).get_feature_names_out()[0] == "band7_0"
    with pytest.raises(ImageError, match="no band 13"):
        prepared(many, bands=[13])


def test_masked_values_change_neither_the_range_nor_the_features():
    hidden = np.zeros(RGB.shape, bool)
    hidden[:9, :, 1] = True
    expected = Probe().fit_transform([TWELVE_BIT[9:]])
    for image in (
        np.ma.MaskedArray(np.where(hidden, 60_000, TWELVE_BIT), hidden),
        np.where(hidden, np.nan, TWELVE_BIT),
        np.where(hidden, np.inf, TWELVE_BIT),
    ):
        assert_array_equal(Probe().fit_transform([image]), expected)


def test_grey_is_pillows(simd_level):
    expected = PIL.Image.fromarray(COLORS).convert("L")
    assert_array_equal(prepared(COLORS, kind=GrayProbe)[..., 0], expected)


def test_colour_spaces_are_scikit_images(simd_level):
    hsv = 255 * skimage.color.rgb2hsv(COLORS)
    assert_allclose(prepared(COLORS, color_space="hsv"), hsv, atol=0.501)
    lab = skimage.color.rgb2lab(COLORS) * [2.55, 1, 1] + [0, 128, 128]
    assert_allclose(prepared(COLORS, color_space="lab"), lab, atol=0.52)
    axes = np.array([[1 / 3, 1 / 3, 1 / 3], [1 / 2, -1 / 2, 0], [1 / 4, 1 / 4, -1 / 2]])
    opponent = COLORS @ axes.T + [0, 127.75, 127.75]
    assert_allclose(prepared(COLORS, color_space="opponent"), opponent, atol=0.51)


def test_each_channel_is_described_as_a_grey_image_would_be():
    each = GrayProbe(channels="each").fit([RGB])
    alone = [GrayProbe().describe(RGB[..., band]) for band in range(3)]
    assert_array_equal(each.describe(RGB), np.concatenate(alone))
    assert each.get_feature_names_out()[256] == "green_gray_0"


def test_a_picture_stored_deeper_stays_when_another_of_its_depth_is_refused():
    images = ImageSet([RGB, RGB, RGB, RGB * np.uint16(257), TWELVE_BIT], on_error=lambda _: None)
    assert_array_equal(Probe().fit_transform(images), Probe().transform([RGB] * 4))
