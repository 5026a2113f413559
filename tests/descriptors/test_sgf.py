import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import texloom
from pictures import texture
from reference import sgf as reference
from texloom.testing import check_descriptor


def sgf(**parameters):
    return texloom.descriptor("sgf", **parameters)


def test_other_parameters_conform():
    check_descriptor(sgf(counts="total"))


@pytest.mark.parametrize(("counts", "masked"), [("per_pixel", True), ("total", False)])
def test_it_matches_scipy(counts, masked):
    gray = texture(53, 71, bands=None, grain=1.5)
    valid = np.random.default_rng(0).random(gray.shape) > 0.2 if masked else None
    row = sgf(counts=counts).describe(np.ma.array(gray, mask=~valid) if masked else gray)
    np.testing.assert_allclose(row, reference.describe(gray, valid, counts), rtol=1e-9)


@given(
    arrays.arrays(
        np.uint8,
        arrays.array_shapes(min_dims=2, max_dims=2, max_side=20),
        elements=st.sampled_from([0, 1, 63, 64, 254, 255]),
        fill=st.nothing(),
    )
)
def test_curves_match_scipy_on_ties_and_extremes(gray):
    thresholds = np.array([1, 2, 63, 64, 65, 254, 255])
    curves = np.array(list(sgf(counts="total").curves(gray).values()))
    expected = reference.curves(gray, thresholds=thresholds)
    np.testing.assert_allclose(curves[:, thresholds - 1], expected, atol=1e-9)


def test_a_flat_image_is_one_region():
    descriptor = sgf(counts="total")
    row = descriptor.describe(np.full((3, 3), 100, np.uint8))
    features = dict(zip(descriptor.get_feature_names_out(), row, strict=True))
    assert features["ones_regions_max"] == features["zeros_regions_max"] == 1
    assert features["ones_regions_average"] == pytest.approx(100 / 255)
    assert features["ones_regions_centroid"] == pytest.approx(50.5)
    assert features["zeros_regions_centroid"] == pytest.approx(178)
    assert features["ones_irregularity_max"] == pytest.approx((1 + np.sqrt(2 * np.pi)) / 3 - 1)


def test_diagonal_neighbours_are_separate_regions():
    board = (np.indices((8, 8)).sum(axis=0) % 2 * 255).astype(np.uint8)
    curves = sgf().curves(board)
    assert {*curves["ones_regions"], *curves["zeros_regions"]} == {0.5}
    assert not curves["ones_irregularity"].any()


def test_a_masked_border_is_a_crop():
    gray = texture(bands=None)
    framed = np.ma.array(
        np.pad(gray, 5), mask=np.pad(np.zeros_like(gray, bool), 5, constant_values=1)
    )
    np.testing.assert_allclose(sgf().describe(framed), sgf().describe(gray), rtol=1e-9)
