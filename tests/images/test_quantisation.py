import numpy as np
import pytest
from numpy.testing import assert_array_equal

from texloom.images.quantisation import Summary, quantise


def by_numpy(curve, values):
    """The levels, and which values lie outside what was learned from."""
    first, last = curve.below.levels[-1], 255 - curve.above.levels[-1]
    position = (values - curve.low) / (curve.high - curve.low)
    levels = position.clip(0, 1) * (last - first) + (first + 0.4937)
    levels -= np.interp(-position, curve.below.distances, curve.below.levels)
    levels += np.interp(position - 1, curve.above.distances, curve.above.levels)
    outside = (position < -curve.below.covers) | (position > 1 + curve.above.covers)
    return levels.astype(np.uint8), outside


@pytest.mark.parametrize("bands", [1, 3])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_levels_follow_their_curves(bands, dtype):
    rng = np.random.default_rng(bands)
    pixels = (100 * rng.standard_cauchy((3, 70, 90, bands))).clip(-3e4, 2e4).astype(dtype)
    pixels[1] += 1500
    pixels[2, 10:20, 10:20] = 9000
    learned = (Summary.of(pixels[0, ..., k].clip(-900, 700 + k), None, 1) for k in range(bands))
    curves = [summary.curve() for summary in learned]
    curves[-1] = Summary.of(pixels[2, ..., -1], None, 1).curve() if bands > 1 else curves[-1]
    expected = [by_numpy(curve, pixels[..., k].astype(float)) for k, curve in enumerate(curves)]
    levels, outside = (np.stack(parts, axis=3) for parts in zip(*expected, strict=True))
    found, mostly_outside = quantise(pixels, None, curves)
    assert_array_equal(found, levels)
    assert_array_equal(mostly_outside, outside.mean(axis=(1, 2, 3)) > 0.5)


@pytest.mark.parametrize("top", range(10))
@pytest.mark.parametrize("shape", [(3, 1), (1, 3), (2, 2)])
def test_a_structure_is_found_across_pieces_and_a_speck_is_not(top, shape, monkeypatch):
    monkeypatch.setattr("texloom.images.values._PIECE", 4 * 9)
    plane, valid = np.full((12, 9), 100, np.uint16), np.ones((12, 9), bool)
    plane[top : top + shape[0], : shape[1]] = 900
    plane[top : top + 2, 5] = 5000
    plane[:, 7:], valid[:, 7:] = 0, False
    summary = Summary.of(plane, valid, 1)
    assert (summary.extremes, summary.structures) == ((100, 5000), (100, 900))


@pytest.mark.parametrize("seed", range(8))
def test_dark_outliers_get_the_tail_that_bright_ones_do(seed):
    plane = np.random.default_rng(seed).standard_cauchy((40, 50))
    curve, mirrored = (Summary.of(values, None, 1).curve() for values in (plane, -plane))
    assert (mirrored.low, mirrored.high) == pytest.approx((-curve.high, -curve.low))
    for tail, other in (curve.below, mirrored.above), (curve.above, mirrored.below):
        assert np.hstack(tail) == pytest.approx(np.hstack(other))


def levels_of(plane, learned_from):
    curve = Summary.of(learned_from, None, 1).curve()
    return quantise(plane[None, ..., None], None, [curve])[0].astype(int)


@pytest.mark.parametrize("odd", [65535, 0])
@pytest.mark.parametrize(("side", "patch"), [(256, 20), (64, 8), (16, 16), (31, 31)])
def test_one_odd_pixel_flattens_neither_a_patch_on_flat_ground_nor_a_tiny_image(side, patch, odd):
    clean = np.full((side, side), 20000.0)
    clean[:patch, :patch] += np.random.default_rng(0).uniform(0, 1500, (patch, patch))
    spoilt = clean.copy()
    spoilt[-3, -3] = odd
    assert np.abs(levels_of(clean, spoilt) - levels_of(clean, clean)).max() <= 2


@pytest.mark.parametrize("unit", [0.001, 0.003, 0.7, 1e5])
@pytest.mark.parametrize("mean", [0.02, 0.3, 1, 4])
def test_counts_get_the_same_levels_in_any_unit(mean, unit):
    counts = np.random.default_rng(0).poisson(mean, (256, 256)) + 1000.0
    assert_array_equal(levels_of(counts * unit, counts * unit), levels_of(counts, counts))


@pytest.mark.parametrize(("patch", "count"), [(20, 30), (8, 5), (3, 1), (3, 20)])
def test_hot_pixels_may_be_many_beside_a_small_object(patch, count):
    clean = np.full((256, 256), 1000.0)
    clean[:patch, :patch] += np.random.default_rng(0).uniform(500, 1500, (patch, patch))
    spoilt = clean.copy()
    spoilt[200, : 7 * count : 7] = 65535
    assert np.abs(levels_of(clean, spoilt) - levels_of(clean, clean)).max() <= 2
