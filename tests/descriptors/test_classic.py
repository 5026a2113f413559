"""glcm, haralick, lbp, hog, patches, color_stats and histogram_stats."""

import mahotas.features
import numpy as np
import pytest
import skimage.feature
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.exceptions import NotFittedError

import texloom
from pictures import texture
from texloom.errors import ImageError, ParameterError
from texloom.testing import check_descriptor

FLAT = np.full((20, 24), 77, np.uint8)
pictures = st.builds(
    texture,
    st.integers(16, 70),
    st.integers(16, 70),
    st.none(),
    st.integers(0, 99),
    st.floats(0, 3),
)


def describe(name, image, **parameters):
    return texloom.descriptor(name, **parameters).fit([image]).describe(image)


def named(name, image, **parameters):
    descriptor = texloom.descriptor(name, **parameters).fit([image])
    return dict(zip(descriptor.get_feature_names_out(), descriptor.describe(image), strict=True))


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("haralick", {"levels": 32, "distances": [1, 3], "average": False, "channels": "each"}),
        ("lbp", {"points": [8, 16], "radius": [1, 2.5], "mapping": "u2"}),
        ("hog", {"orientations": 4, "cell": 3, "block": 3}),
    ],
)
def test_other_settings_conform(name, parameters):
    check_descriptor(texloom.descriptor(name, **parameters))


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("haralick", {"levels": 257}, "256"),
        ("haralick", {"distances": [0]}, "greater than or equal to 1"),
        ("haralick", {"distances": range(1, 66)}, "64"),
        ("glcm", {"levels": 256, "distances": [1, 2], "average": False}, "524,288 cells"),
        ("lbp", {"points": 33}, "32"),
        ("lbp", {"radius": 0}, "greater than 0"),
        ("lbp", {"radius": []}, "at least 1"),
        ("lbp", {"radius": [1, 1]}, "twice"),
        ("lbp", {"points": [8, 16], "radius": [1, 2, 3]}, "one for each radius"),
        ("lbp", {"points": 24, "mapping": "plain"}, "up to 16 points"),
        ("lbp", {"mapping": "uniform"}, "riu2"),
        ("hog", {"orientations": 65}, "64"),
        ("patches", {"grid": 17}, "544"),
    ],
)
def test_bad_parameters_are_refused(name, parameters, message):
    with pytest.raises(ParameterError, match=message):
        texloom.descriptor(name, **parameters)


@pytest.mark.parametrize("name", ["glcm", "haralick", "lbp", "color_stats", "histogram_stats"])
def test_a_rectangular_mask_is_a_crop(name):
    image = np.ma.masked_all((48, 40, 3), np.uint8)
    image[5:30, 7:29] = crop = texture(25, 22)
    np.testing.assert_array_equal(describe(name, image), describe(name, crop))


@pytest.mark.parametrize("name", ["lbp", "hog"])
def test_one_row_of_pixels_is_nothing_to_measure(name):
    image = np.ma.masked_all((40, 40), np.uint8)
    image[20] = np.arange(40)
    with pytest.raises(ImageError, match="nothing to measure"):
        texloom.descriptor(name).describe(image)


def test_haralicks_own_example():
    image = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]], np.uint8)
    found = describe("haralick", image)[[0, 1, 2, 4, 8]]
    np.testing.assert_allclose(found, [0.1375, 0.9514, 0.5258, 0.6993, 3.0472], atol=5e-5)
    cells = named("glcm", image, levels=4, value_range=(0, 3), average=False)
    at_45 = [[9 * 2 * cells[f"p_{i}_{j}_d1_a45"] for j in range(4)] for i in range(4)]
    np.testing.assert_allclose(at_45, [[4, 1, 0, 0], [1, 2, 2, 0], [0, 2, 4, 1], [0, 0, 1, 0]])


@given(pictures, st.sampled_from([2, 7, 32, 100, 256]), st.integers(1, 9))
def test_haralick_is_mahotas(image, levels, distance):
    quantised = (image.astype(int) * levels // 256).astype(np.uint8)
    wanted = mahotas.features.haralick(quantised, distance=distance, use_x_minus_y_variance=True)
    found = describe("haralick", image, levels=levels, distances=distance, average=False)
    np.testing.assert_allclose(found.reshape(4, 13)[[0, 3, 2, 1]], wanted, rtol=1e-9, atol=1e-8)


def test_flat_images():
    assert describe("haralick", FLAT).tolist() == [1, 0, 1, 0, 1, 154, 0, 0, 0, 0, 0, 0, 0]
    assert named("glcm", FLAT)["p_2_2_d1"] == 1
    assert named("lbp", FLAT, points=24, radius=3)["p24_r3_ones24"] == 1
    assert not describe("hog", FLAT).any()
    assert describe("color_stats", FLAT).tolist() == [77, 0, 0, 0, 0]
    assert describe("histogram_stats", FLAT).tolist() == [77, 0, 0, 0, 1, 0]


def test_several_circles_join_their_histograms():
    image = texture(bands=None)
    each = [describe("lbp", image, points=8 * r, radius=r) for r in (1, 2, 3)]
    joined = describe("lbp", image, points=[8, 16, 24], radius=[1, 2, 3])
    np.testing.assert_array_equal(joined, np.concatenate(each))
    assert len(describe("lbp", image, radius=[1, 2], mapping="u2")) == 2 * 59


@given(pictures, st.sampled_from([(8, 1), (8, 2), (16, 2), (24, 3), (12, 1.5)]))
def test_default_lbp_ignores_quarter_turns_and_flips(image, circle):
    lbp = texloom.descriptor("lbp", points=circle[0], radius=circle[1])
    first, *others = lbp.transform([image // 8, np.rot90(image // 8), image[::-1] // 8])
    np.testing.assert_array_equal(others, [first, first])


def test_lbp_labels_are_what_the_histogram_counts():
    image = np.ma.masked_less(texture(90, 600, None), 30)
    lbp = texloom.descriptor("lbp", radius=[1, 2], mapping="u2")
    planes = lbp.labels(image)
    counts = [np.bincount(plane[plane >= 0], minlength=59) for plane in planes]
    np.testing.assert_array_equal(
        np.concatenate([c / c.sum() for c in counts]), lbp.describe(image)
    )
    assert (planes[:, image.mask] == -1).all()


def test_uniform_bins_are_named_after_their_run_of_ones():
    lit_from_above = np.array([[9, 9, 9], [0, 5, 0], [0, 0, 0]], np.uint8)
    assert named("lbp", lit_from_above, mapping="u2")["p8_r1_ones3_from1"] == 1


@given(pictures, st.sampled_from([1, 4, 6, 9, 12, 18]), st.integers(2, 8), st.integers(1, 2))
def test_hog_is_scikit_images(image, orientations, cell, block):
    wanted = skimage.feature.hog(image, orientations, (cell, cell), (block, block))
    parameters = {"orientations": orientations, "cell": cell, "block": block}
    found = describe("hog", image, pooling="concatenate", **parameters)
    np.testing.assert_allclose(found, wanted, atol=1e-6)


def test_concatenated_hog_needs_one_size():
    hog = texloom.descriptor("hog", pooling="concatenate")
    with pytest.raises(NotFittedError):
        hog.transform([texture()])
    assert hog.fit([texture(24, 16)]).get_feature_names_out()[-1] == "block1_0_cell1_1_bin8"
    with pytest.raises(ImageError, match=r"image 1: it has 4 × 5 blocks.* 1 × 2"):
        hog.transform([texture(25, 17), texture(48, 40)])
    assert hog.fit_transform([texture(48, 40)]).shape == (1, 20 * 36)
    with pytest.raises(ImageError, match="16,777,216 features"):
        describe("hog", np.zeros((700, 700), np.uint8), cell=1, pooling="concatenate")


def test_patches_are_cut_from_the_middle_of_each_part():
    image = texture(64, 64, None)
    np.testing.assert_array_equal(describe("patches", image), image[16:48, 16:48].ravel())
    tiles = [image[y : y + 32, x : x + 32] for y in (0, 32) for x in (0, 32)]
    np.testing.assert_array_equal(describe("patches", image, grid=2), np.ravel(tiles))
    assert named("patches", image[:40], size=4, grid=2)["patch1_y0_x3"] == image[8, 49]
    with pytest.raises(ImageError, match="masked"):
        describe("patches", np.ma.masked_less(image, 60))


@pytest.mark.parametrize("bands", [1, 2, 3, 4, 13])
def test_first_order_statistics_are_scipys(bands):
    image = texture(bands=bands)
    color, histogram = [], []
    for layer in image.reshape(-1, bands).T:
        shares = np.bincount(layer) / len(layer)
        variance, third, fourth = stats.moment(layer.astype(float), [2, 3, 4])
        smoothness, entropy = 1 - 1 / (1 + variance / 255**2), stats.entropy(shares)
        color += [layer.mean(), variance, entropy, third, fourth]
        histogram += [layer.mean(), layer.std(), smoothness, third, shares @ shares, entropy]
    np.testing.assert_allclose(describe("color_stats", image), color, rtol=1e-10)
    np.testing.assert_allclose(describe("histogram_stats", image), histogram, rtol=1e-10)


def test_real_images_agree_with_the_peers(data):
    for path in texloom.find_images(data / "vistex")[::200]:
        image = texloom.read_image(path)[..., 1]
        wanted = mahotas.features.haralick(image, return_mean=True, use_x_minus_y_variance=True)
        np.testing.assert_allclose(describe("haralick", image), wanted, rtol=1e-9)
        wanted = skimage.feature.hog(image, cells_per_block=(2, 2))
        np.testing.assert_allclose(describe("hog", image, pooling="concatenate"), wanted, atol=1e-6)
