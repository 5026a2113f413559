"""The operations on planes, against SciPy's and OpenCV's."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

from texloom import filters

PLANES = np.random.default_rng(0).random((2, 37, 70), np.float32)


@pytest.mark.parametrize("sigma", [0.7, 2, 20])
def test_gaussian_is_scipys(sigma, simd_level):
    radius = int(np.ceil(3 * sigma))
    expected = ndimage.gaussian_filter(PLANES, sigma, radius=radius, axes=(1, 2))
    np.testing.assert_allclose(filters.gaussian(PLANES, sigma), expected, atol=1e-5)


def test_derivatives_of_a_parabola_are_exact():
    y, x = np.mgrid[-10:11, -10:11]
    surface = 7 + 2 * y + 3 * x + 4 * y * x + 5 * x**2
    found = [filters.gaussian(surface, 1.5, o)[10, 10] for o in [(1, 0), (0, 1), (1, 1), (0, 2)]]
    np.testing.assert_allclose(found, [2, 3, 4, 10], rtol=1e-4)


@pytest.mark.parametrize("step", [2, 3, 16])
def test_enlarging_is_opencvs(step):
    expected = cv2.resize(PLANES[0], None, fx=step, fy=step)[:-1]
    np.testing.assert_allclose(
        filters.enlarge(PLANES[0], step, expected.shape), expected, atol=1e-5
    )


def test_halving_and_enlarging_shift_nothing():
    ramp = np.add.outer(np.arange(64), 3 * np.arange(64))
    back = filters.enlarge(filters.pyramid(ramp, 3)[2], 4, ramp.shape)
    np.testing.assert_allclose(back[12:-12, 12:-12], ramp[12:-12, 12:-12], rtol=1e-5)


def test_projecting_gives_a_pixel_the_same_bits_anywhere():
    rng = np.random.default_rng(1)
    weights, planes = rng.normal(size=(13, 40)), rng.random((40, 21, 50), np.float32)
    whole = filters.project(weights, planes)
    np.testing.assert_allclose(whole, np.tensordot(weights, planes, 1), atol=1e-4)
    np.testing.assert_array_equal(
        filters.project(weights, planes[:, 3:8, 7:30]), whole[:, 3:8, 7:30]
    )


def test_filling_continues_each_side_and_ignores_what_is_masked():
    image = np.where(np.arange(64) < 32, 10.0, 200.0) * np.ones((32, 1))
    valid = np.ones(image.shape, bool)
    valid[:, 20:44] = False
    filled = filters.fill(np.where(valid, image, np.nan), valid)
    np.testing.assert_array_equal(filled[valid], image[valid])
    np.testing.assert_allclose(filled[:, [20, 43]], image[:, [20, 43]], rtol=0.01)
