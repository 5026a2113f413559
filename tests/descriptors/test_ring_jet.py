import numpy as np
import pytest
from scipy import ndimage

import texloom
from texloom import synthetic

RING_JET = texloom.descriptor("ring_jet")
BARK = synthetic.texture("bark", side=80)[:, :67]


def named(image):
    descriptor = texloom.descriptor("ring_jet").fit([image])
    return dict(zip(descriptor.get_feature_names_out(), descriptor.describe(image), strict=True))


@pytest.mark.parametrize(("bands", "width"), [(1, 627), (3, 732), (5, 802)])
def test_its_first_features_are_those_of_ring_cn(bands, width):
    image = np.dstack([BARK, BARK[::-1]])[..., :bands]
    ring, found = texloom.descriptor("ring_cn").fit([image]), named(image)
    theirs = dict(zip(ring.get_feature_names_out(), ring.describe(image), strict=True))
    assert len(found) == width
    assert sum(found.get(name) == value for name, value in theirs.items()) == width - 348


def test_flips_and_quarter_turns_change_no_bit():
    poses = [np.rot90(side, turns) for side in (BARK, BARK[::-1]) for turns in range(4)]
    assert len(np.unique(RING_JET.transform(poses), axis=0)) == 1


def test_a_rectangular_mask_gives_the_features_of_its_crop():
    masked = np.ma.masked_all(BARK.shape, np.uint8)
    masked[7:70, 11:60] = BARK[7:70, 11:60]
    assert np.array_equal(RING_JET.describe(masked), RING_JET.describe(BARK[7:70, 11:60]))


def test_a_wave_has_the_slope_and_direction_that_calculus_gives():
    down, across = np.indices((300, 300))
    wave = np.exp(4.5 + 0.6 * np.sin((0.8 * across + 0.6 * down) * 2 * np.pi / 75)) - 8
    found = named(wave.round().astype(np.uint8))
    assert found["level1_brightness_mean"] == pytest.approx(4.5, abs=0.02)
    assert found["level1_brightness_log_deviation"] == pytest.approx(np.log(0.6 / 2**0.5), abs=0.02)
    assert found["level1_brightness_flatness"] == pytest.approx(8**0.5 / np.pi, abs=0.01)
    assert found["level2_anisotropy"] == pytest.approx(1, abs=0.01)
    # Each halving doubles the slope, less what smoothing and the floor take.
    steps = np.diff([found[f"level{level}_contrast_mean"] for level in (1, 2, 3)])
    assert steps == pytest.approx(np.log(2), abs=0.12)


def test_a_blur_moves_the_jets_less_than_the_rings():
    images = [synthetic.texture(name) for name in synthetic.CLASSES]
    blurred = [ndimage.gaussian_filter(image, (0.7, 0.7, 0)) for image in images]
    rows = RING_JET.transform(images)
    change = np.abs(RING_JET.transform(blurred) - rows).mean(axis=0) / (rows.std(axis=0) + 1e-9)
    assert np.median(change[-348:]) < np.median(change[:-348])
