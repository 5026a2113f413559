import igraph
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import texloom
from pictures import texture
from reference import ring_cn as reference
from texloom.datasets import load_dataset
from texloom.errors import ImageError, ParameterError
from texloom.features import Extractor


def named(image, **parameters):
    descriptor = texloom.descriptor("ring_cn", **parameters).fit([image])
    return dict(zip(descriptor.get_feature_names_out(), descriptor.describe(image), strict=True))


def starting(features, prefix):
    return [value for name, value in features.items() if name.startswith(prefix)]


@pytest.mark.parametrize("bands", [1, 2, 3, 13])
@pytest.mark.parametrize("radii", [(1, 2, 4, 7), (3, 5, 8, 14, 15)])
def test_it_agrees_with_numpy(bands, radii, simd_level):
    image = texture(53, 70, bands)
    valid = texture(53, 70, None, seed=1, grain=4) > 50
    masked = np.ma.array(image, mask=np.dstack([~valid] * bands))
    rows = texloom.descriptor("ring_cn", radii=radii).transform([image, masked])
    for row, mask in zip(rows, [None, valid], strict=True):
        # The kernel's phases have 30 bits, and a root magnifies their error near 0.
        np.testing.assert_allclose(row, reference.describe(image, radii, mask), atol=1e-6)


@pytest.mark.parametrize(("between", "threshold"), [(False, 25), (True, 120)])
def test_degrees_of_colour_are_those_of_igraph(between, threshold):
    image = texture(9, 12, 2, grain=0.5)
    vertices = list(np.ndindex(image.shape))
    levels = reference.level(image)
    edges = [
        (p, q)
        for p, a in enumerate(vertices)
        for q, b in enumerate(vertices)
        if (a[2] != b[2]) == between
        and max(abs(a[0] - b[0]), abs(a[1] - b[1])) == 1
        and levels[b] - levels[a] > threshold
    ]
    graph = igraph.Graph(image.size, edges, directed=True)
    features = named(image, radii=1)
    for mode, statistic, of in [
        ("out", "mean", np.mean),
        ("out", "deviation", np.std),
        ("in", "deviation", np.std),
    ]:
        inner = np.reshape(graph.degree(mode=mode), image.shape)[1:-1, 1:-1]
        found = [v for k, v in features.items() if k.endswith(f"t{threshold}_{mode}_{statistic}")]
        assert found == pytest.approx(of(inner, axis=(0, 1)))


def test_names_say_what_a_bright_spot_and_a_ramp_are():
    spot = np.full((3, 3), 50, np.uint8)
    spot[1, 1] = 200
    features = named(spot, radii=1)
    assert features["r1_degrees_out0_in8"] == features["r1_relief_peak_above"] == 1
    assert features["brightness_192"] == pytest.approx(1 / 3)
    assert named(250 - spot, radii=1)["r1_relief_pit_below"] == 1

    ramp = named(np.tile(np.arange(100, 180, 4, dtype=np.uint8), (20, 1)))
    assert ramp["r2_degrees_out3_in3"] == ramp["r2_relief_slope_level"] == 1
    assert starting(ramp, "r2_direction") == pytest.approx([1, 1, 1])


def test_names_say_which_band_is_brighter():
    features = named(np.full((21, 21, 3), (200, 150, 148), np.uint8))
    assert {name for name, value in features.items() if name.endswith("out_mean") and value} == {
        *(f"r1_{band}_to_red_t120_out_mean" for band in ("green", "blue")),
        *(f"r2_{band}_to_red_t60_out_mean" for band in ("green", "blue")),
        *(f"r7_{pair}_t0_out_mean" for pair in ("green_to_red", "blue_to_red", "blue_to_green")),
    }
    assert features["tint_red_mean"] > 160 > features["tint_blue_mean"]


@pytest.mark.parametrize("value", [0, 77, 255])
def test_a_flat_image_has_no_edges(value):
    features = named(np.full((30, 30), value, np.uint8))
    ones = ("degrees_out0_in0", "strength_0", "relief_slope_level", f"brightness_{value & 240}")
    assert features == {name: float(name.endswith(ones)) for name in features}


@given(st.integers(3, 40), st.integers(3, 40), st.sampled_from([1, 3, 4]), st.integers(0, 99))
def test_turns_and_flips_change_no_bit(height, width, bands, seed):
    image = np.ma.array(texture(height, width, bands, seed, grain=seed % 3))
    if min(height, width) > 8:
        image[seed % height, seed % width] = np.ma.masked
    views = [np.rot90(side, turns) for side in (image, image[::-1]) for turns in range(4)]
    rows = texloom.descriptor("ring_cn").transform(views)
    assert (rows == rows[0]).all()


def test_a_mask_that_leaves_a_window_is_that_window_cropped():
    image = texture(200, 300)
    descriptor = texloom.descriptor("ring_cn")
    for window in (np.s_[100:116, 142:158], np.s_[3:190, 20:299]):
        masked = np.ma.masked_all_like(image)
        masked[window] = image[window]
        assert (descriptor.describe(masked) == descriptor.describe(image[window])).all()


def test_a_radius_that_does_not_fit_repeats_the_one_before():
    small, larger = named(texture(16, 16)), named(texture(21, 21))
    assert small.keys() == larger.keys()
    for wide, narrow in [("r7_relief", "r4_relief"), ("r7_red_to_blue", "r2_red_to_blue_t60")]:
        assert starting(small, wide) == starting(small, narrow)
        assert starting(larger, wide) != starting(larger, narrow)
    assert starting(small, "r4_relief") != starting(small, "r2_relief")


@pytest.mark.parametrize("radius", [1, 2, 5, 6, 13, 14, 29, 30, 32])
def test_the_smallest_image_is_the_first_in_which_a_ring_fits(radius):
    descriptor = texloom.descriptor("ring_cn", radii=radius)
    image = np.ma.array(texture(descriptor.smallest, descriptor.smallest, None))
    assert np.isfinite(descriptor.describe(image)).all()
    image[0, 0] = np.ma.masked
    with pytest.raises(ImageError, match="nothing to measure"):
        descriptor.describe(image)


def test_darkening_moves_texture_far_less_than_another_grain_does():
    image = texture(96, 96, None)
    others = [image, np.rint(0.8 * image).astype(np.uint8), texture(96, 96, None, grain=1.3)]
    plain, darker, coarser = (np.array(starting(named(other), "r")) for other in others)
    assert np.linalg.norm(darker - plain) < 0.2 * np.linalg.norm(coarser - plain)


def test_features_grow_in_step_with_bands():
    counts = [len(named(texture(8, 8, bands))) for bands in (1, 3, 4, 13)]
    assert counts == [324, 561, 640, 1351]


def test_radii_may_come_in_any_order():
    assert named(texture(), radii=[4, 1]) == named(texture(), radii=[1, 4])


@pytest.mark.parametrize("radii", [[], [0], [33], [1, 1], [1.5]])
def test_bad_radii_are_refused(radii):
    with pytest.raises(ParameterError, match="radii"):
        texloom.descriptor("ring_cn", radii=radii).describe(texture())


def test_the_picture_shows_the_degrees_that_are_counted():
    image = texture(16, 18)
    descriptor = Extractor.of(texloom.descriptor("ring_cn")).descriptor
    panels = descriptor.panels(Extractor(descriptor).prepare_image(image))
    net, joint = panels["out- minus in-degree, r = 4"], panels["out- by in-degree, r = 4"]
    assert np.isfinite(net[5:-5, 5:-5]).sum() == np.isfinite(net).sum() == 6 * 8
    assert np.nanmean(net) == pytest.approx((joint.sum(axis=1) - joint.sum(axis=0)) @ range(9))
    assert joint[3, 2] == pytest.approx(named(image)["r4_degrees_out3_in2"] ** 2)


@pytest.mark.parametrize(
    ("name", "labels", "errors"), [("vistex", r"(c\d+)_", 0), ("aerial", None, 16)]
)
def test_it_reaches_its_accuracy_with_the_default_classifier(data, name, labels, errors):
    dataset = load_dataset(data / name, labels=labels)
    rows = texloom.descriptor("ring_cn").transform(dataset.images())
    predicted = texloom.classifier("lda").leave_one_out(rows, dataset.labels)
    assert np.sum(predicted != dataset.labels) <= errors
