import numpy as np
import pytest

import texloom
from pictures import texture
from reference import mrsar as reference
from texloom.errors import ImageError, ParameterError
from texloom.testing import check_descriptor


def mrsar(**parameters):
    return texloom.descriptor("mrsar", **parameters)


def test_other_parameters_conform():
    check_descriptor(mrsar(distances=1, window=7, step=3))


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"distances": [1, 7], "window": 8, "step": 1},
        {"distances": [3], "window": 63, "step": 5},
    ],
)
def test_it_matches_numpy(parameters, masked):
    gray = texture(91, 277, bands=None, grain=2)
    valid = np.random.default_rng(0).random(gray.shape) > 0.1 if masked else None
    row = mrsar(**parameters).describe(np.ma.array(gray, mask=~valid) if masked else gray)
    np.testing.assert_allclose(row, reference.describe(gray, valid, **parameters), atol=1e-9)


def test_one_window_is_ordinary_least_squares():
    gray = texture(25, 25, bands=None)
    pairs, centre = reference.neighbours(gray.astype(float), 2)
    design = np.column_stack([*((a + b).ravel() for a, b in pairs), np.ones(21 * 21)])
    theta, squares, *_ = np.linalg.lstsq(design, centre.ravel())
    expected = [*theta[:4], np.sqrt(squares[0] / 21**2)]
    np.testing.assert_allclose(mrsar(distances=2).describe(gray), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("angle", "down", "across"), [(0, 1, 0), (45, 1, 1), (90, 0, 1), (135, 1, -1)]
)
def test_stripes_are_predicted_exactly_from_along_them(angle, down, across):
    y, x = np.indices((40, 40))
    stripes = np.random.default_rng(0).integers(0, 256, 80, np.uint8)[down * y + across * x]
    descriptor = mrsar(distances=2)
    expected = 0.5 * (descriptor.get_feature_names_out() == f"d2_theta{angle}")
    np.testing.assert_allclose(descriptor.describe(stripes), expected, atol=1e-5)


def test_singular_windows_take_the_smallest_coefficients():
    ramp = np.add.outer(np.arange(40), 2 * np.arange(40)).astype(np.uint8)
    np.testing.assert_allclose(
        mrsar().describe(ramp), [1 / 8] * 4 + [0] + ([1 / 8] * 4 + [0]) * 2, atol=1e-5
    )
    assert not mrsar().describe(np.full((29, 29), 255, np.uint8)).any()


def test_the_largest_window_holds_the_brightest_pixels():
    gray = 255 - np.random.default_rng(0).integers(0, 2, (70, 70), np.uint8)
    descriptor = mrsar(distances=1, window=63)
    np.testing.assert_array_equal(descriptor.describe(gray), descriptor.describe(gray - 254))


def test_what_cannot_be_fitted_is_refused():
    with pytest.raises(ImageError, match="at least 29 × 29"):
        mrsar().describe(texture(28, 40))
    with pytest.raises(ParameterError, match="at most window=5"):
        mrsar(window=5, step=6)
