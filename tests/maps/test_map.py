import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops

import texloom
from texloom import ImageError, TexloomError
from texloom.maps import texture_map
from texloom.synthetic import texture

IMAGE = texture("bark", side=40)[:21, :26]

SLIDING = [
    texloom.descriptor("haralick", levels=16, distances=[1, 2]),
    texloom.descriptor("haralick", average=False, channels="each", bands=[2, 0]),
    texloom.descriptor("lbp", points=[8, 12], radius=[1, 1.5], mapping="u2"),
    texloom.descriptor("color_stats", color_space="lab"),
    texloom.descriptor("histogram_stats"),
    texloom.descriptor("ring_cn"),
]


class Spread(texloom.GrayDescriptor):
    """A third party's, which cannot mask."""

    def feature_names(self, layers):
        return ["range", "corner"]

    def measure(self, image):
        return [np.ptp(image.pixels), image.pixels[0, -1, 0]]


CROPPING = [
    texloom.descriptor("gray_cn"),
    texloom.descriptor("concat", descriptors=["lbp", {"glcm": {"levels": 3}}, "color_stats"]),
]


def by_cropping(image, descriptor, window, step):
    fitted = descriptor.validated().fit([image])
    starts = [
        range((step - window) // 2, size + (step - window) // 2, step) for size in image.shape[:2]
    ]
    expected = np.full((*map(len, starts), len(fitted.get_feature_names_out())), np.nan, np.float32)
    for i, y in enumerate(starts[0]):
        for j, x in enumerate(starts[1]):
            try:
                expected[i, j] = fitted.describe(
                    image[max(y, 0) : y + window, max(x, 0) : x + window]
                )
            except ImageError:
                continue
    return expected


def with_holes(image):
    holes = np.random.default_rng(0).random(image.shape[:2]) < 0.02
    holes[8:19, 10:22] = True
    return np.ma.MaskedArray(image, np.dstack([holes] * 3))


@pytest.mark.parametrize("descriptor", SLIDING + CROPPING, ids=repr)
@pytest.mark.parametrize(
    ("window", "step", "masked"), [(7, 1, 0), (10, 3, 1), (6, 8, 0), (33, 4, 1)]
)
def test_a_map_is_the_descriptor_of_each_cropped_window(descriptor, window, step, masked):
    image = with_holes(IMAGE) if masked else IMAGE
    if window < descriptor.validated().smallest:
        window += descriptor.validated().smallest
    expected = by_cropping(image, descriptor, window, step)
    assert np.isfinite(expected).any()
    for tile, jobs in ((None, 1), (3, 3)):
        found = texture_map(image, descriptor, window, step, tile=tile, n_jobs=jobs)
        np.testing.assert_array_equal(found, expected, strict=True)


@given(
    st.sampled_from(SLIDING), st.integers(5, 30), st.integers(1, 9), st.integers(2, 30), st.data()
)
def test_tiles_threads_and_chosen_features_change_no_value(descriptor, window, step, tile, data):
    whole = texture_map(IMAGE, descriptor, window, step, n_jobs=1)
    places = data.draw(st.lists(st.integers(0, whole.shape[2] - 1), min_size=1, unique=True))
    some = texture_map(IMAGE, descriptor, window, step, features=places, tile=tile, n_jobs=2)
    np.testing.assert_array_equal(some, whole[..., places])


@pytest.mark.parametrize("window", [5, 6])
def test_windows_stand_where_scipys_do(window):
    gray = IMAGE[..., 0]
    total, count = (
        ndimage.uniform_filter(v, window, mode="constant") for v in (1.0 * gray, 0.0 * gray + 1)
    )
    means = texture_map(gray, "color_stats", window, features="mean")
    np.testing.assert_allclose(means[..., 0], total / count, rtol=1e-6)


def test_haralick_agrees_with_scikit_image():
    gray, names = IMAGE[..., 1], ["contrast", "correlation", "homogeneity", "angular_second_moment"]
    found = texture_map(gray, texloom.descriptor("haralick", levels=32), 9, features=names)
    matrices = graycomatrix(gray[6:15, 9:18] // 8, [1], np.arange(4) * np.pi / 4, 32, True, True)
    expected = [graycoprops(matrices, name).mean() for name in (*names[:3], "ASM")]
    np.testing.assert_allclose(found[10, 13], expected, rtol=1e-6)


@pytest.mark.parametrize("descriptor", ["haralick", "color_stats"])
def test_the_largest_window_overflows_nothing(descriptor):
    image = np.full((1024, 1024), 255, np.uint8)
    image[::97, ::89] = 0
    found = texture_map(image, descriptor, 1024, 1024)[0, 0]
    np.testing.assert_array_equal(
        found, texloom.descriptor(descriptor).describe(image).astype("f4")
    )


def test_a_third_partys_descriptor_maps_and_skips_what_it_cannot_mask():
    np.testing.assert_array_equal(
        texture_map(IMAGE, Spread(), 4, 2), by_cropping(IMAGE, Spread(), 4, 2)
    )
    with pytest.warns(UserWarning, match="cannot leave pixels out"):
        found = texture_map(with_holes(IMAGE), Spread(), 3)
    touched = ndimage.binary_dilation(with_holes(IMAGE).mask[..., 0], np.ones((3, 3)))
    np.testing.assert_array_equal(np.isnan(found[..., 0]), touched)


def test_a_descriptor_that_learns_does_so_from_the_whole_image():
    descriptor = texloom.descriptor("multiscale_cn")
    window = descriptor.smallest + 4
    image = texture("moss", side=2 * window)
    expected = by_cropping(image, descriptor, window, window // 2)
    np.testing.assert_array_equal(texture_map(image, descriptor, window, window // 2), expected)
    assert not hasattr(descriptor, "calibration_")


@pytest.mark.parametrize("descriptor", [SLIDING[4], CROPPING[1]], ids=repr)
def test_one_range_serves_every_tile_and_part(descriptor, monkeypatch):
    monkeypatch.setattr("texloom.features.raster_fit._PIECE_VALUES", 100)
    monkeypatch.setattr("texloom.features.sliding_window._MOST_READ_VALUES", 300)
    deep = IMAGE.astype(np.int16) * np.arange(1, 27, dtype=np.int16)[:, None] - 500
    expected = by_cropping(deep, descriptor, 5, 2)
    np.testing.assert_array_equal(texture_map(deep, descriptor, 5, 2), expected)
    part = texture_map(deep, descriptor, 5, 2, part=(4, 6, 100, 8))
    np.testing.assert_array_equal(part, expected[3:7, 2:])


def test_a_fitted_descriptor_judges_another_depth_by_the_whole_raster():
    fitted = texloom.descriptor("color_stats").fit([IMAGE])
    image = IMAGE.copy()
    image[:12, :12] %= 2  # Alone, this corner would pass for floats from 0 to 1.
    found = texture_map(image.astype(np.float32), fitted, 3, tile=4)
    np.testing.assert_array_equal(found, texture_map(image, fitted, 3))
    with pytest.raises(ImageError, match="do not compare"):
        texture_map(image + 0.3, fitted, 3)


def test_values_outside_a_fitted_range_are_reported():
    with pytest.warns(texloom.RangeWarning):
        texture_map(IMAGE + 1000.0, texloom.descriptor("lbp", value_range=(0, 9)), 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 2}, "at least 3 × 3"),
        ({"window": 1025}, "from 1 to 1,024"),
        ({"window": 7.5}, "whole number"),
        ({"step": 0}, "step=0"),
        ({"part": (30, 0, 5, 5)}, "not in the raster"),
        ({"part": (1, 2)}, "four whole numbers"),
        ({"features": "p8_r1_nonunifrom"}, "did you mean 'p8_r1_nonuniform'"),
        ({"features": [10]}, "0 to 9"),
        ({"features": []}, "at least one"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(TexloomError, match=message):
        texture_map(IMAGE, "lbp", **options)


def test_a_map_too_large_for_memory_is_refused():
    with pytest.raises(TexloomError, match="write_map"):
        texture_map(np.broadcast_to(np.uint8(0), (50_000, 50_000)), "lbp")
