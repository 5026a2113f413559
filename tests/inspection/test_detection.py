"""What a detector finds, what it lets pass, and what it refuses."""

import numpy as np
import pytest
from scipy import ndimage

import texloom
from texloom import ImageError, TexloomError
from texloom.images.boxes import tiles_of
from texloom.inspection import surface
from texloom.inspection.defects import OUTLINE, DefectFinder
from texloom.inspection.surfaces import DEFECTS
from texloom.inspection.threshold import GoodScores


def weave(seed=100, defect=None, side=128):
    return surface("weave", seed, side, defect=defect)[0]


def spotted(image, y, x):
    image = image.copy()
    image[max(0, y - 3) : y + 3, max(0, x - 3) : x + 3] //= 2
    return image


@pytest.mark.parametrize("defect", DEFECTS)
def test_each_defect_is_found_where_it_is(detector, defect):
    image, truth = surface("weave", 100, 128, defect=defect)
    found = detector.inspect(image)
    strongest = found.regions[0]
    assert found.defective
    assert found.score == found.heat.max() == strongest.peak
    assert ndimage.binary_dilation(truth, iterations=4)[strongest.peak_y, strongest.peak_x]
    assert not detector.inspect(weave()).defective


@pytest.mark.parametrize("place", [(1, 60), (126, 60), (60, 1), (60, 126), (2, 2), (126, 126)])
def test_it_sees_up_to_the_edge(detector, place):
    (defect,) = detector.inspect(spotted(weave(), *place)).regions
    assert np.hypot(defect.peak_y - place[0], defect.peak_x - place[1]) < 6


def test_a_fault_that_fills_the_image_is_one_defect(detector):
    image = weave()
    faults = {
        "flat": np.full_like(image, 120),
        "black": np.zeros_like(image),
        "blurred": ndimage.gaussian_filter(image, (1.5, 1.5, 0)),
        "tinted": (image * [1.2, 1, 0.85]).astype(np.uint8),
        "another": surface("steel", 0, 128)[0],
    }
    for name, fault in faults.items():
        assert detector.inspect(fault).regions[0].pixels > 0.9 * 128**2, name


def test_exposure_and_uneven_light_raise_no_alarm(detector):
    y, x = np.mgrid[-1:1:128j, -1:1:128j]
    for light in 0.55 + 0 * x, 1.15 + 0 * x, 0.8 + 0.25 * x, 1 - 0.2 * (x**2 + y**2):
        image = (weave() * light[..., None]).clip(0, 255).astype(np.uint8)
        assert not detector.inspect(image).defective
        assert detector.inspect(spotted(image, 40, 90)).defective


@pytest.mark.parametrize(("dtype", "gain"), [(np.uint16, 97.3), (np.float32, 1e-5)])
def test_deep_data_is_as_good_at_another_exposure(good, dtype, gain):
    def deep(image, exposure=1):
        return (image * gain * exposure).astype(dtype)

    detector = texloom.train_detector([deep(image) for image in good[:8]], n_jobs=1)
    for exposure in 0.5, 1, 2:
        assert not detector.inspect(deep(weave(), exposure)).defective
        assert detector.inspect(deep(weave(defect="scratch"), exposure)).defective


def test_a_surface_may_have_several_looks_and_sizes():
    looks = "weave", "steel"
    good = [surface(name, seed, 96 + 8 * seed)[0] for name in looks for seed in range(8)]
    detector = texloom.train_detector(good, n_jobs=1)
    assert not detector.set_aside
    for name in looks:
        assert not detector.inspect(surface(name, 100, 128)[0]).defective
        assert detector.inspect(surface(name, 100, 128, defect="hole")[0]).defective


def test_bad_training_images_are_named_and_do_no_harm(good, detector):
    bad = [weave(50, "hole"), weave(51, "stain"), np.zeros_like(good[0])]
    mixed = texloom.train_detector([*bad, *good], n_jobs=1)
    assert list(mixed.set_aside) == ["image 0", "image 1", "image 2"]
    assert mixed.threshold == detector.threshold
    assert "set aside image 1" in mixed.summary()


def test_four_images_are_enough_and_it_says_what_they_support(good):
    few = texloom.train_detector(good[:4])
    assert "support a false-alarm rate of 20%" in few.caveat
    assert few.adjusted(false_alarms=0.2).caveat is None
    assert few.inspect(weave(defect="hole")).defective
    assert not few.inspect(weave()).defective
    with pytest.raises(TexloomError, match="at least 4 good images, not 3"):
        texloom.train_detector(good[:3])


def test_a_mask_confines_it_to_the_part(good, detector):
    y, x = np.mgrid[-64:64, -64:64]
    part, rng = np.hypot(y, x) < 52, np.random.default_rng(0)

    def on_clutter(image):
        return np.where(part[..., None], image, rng.integers(0, 255, image.shape, np.uint8))

    outside = np.broadcast_to(~part[..., None], good[0].shape)
    masked = texloom.train_detector([np.ma.MaskedArray(on_clutter(i), outside) for i in good[:10]])
    for one in detector, masked:
        found = one.inspect(on_clutter(weave()), mask=part)
        assert not found.defective
        assert not found.heat[~part].any()
        assert one.inspect(on_clutter(spotted(weave(), 64, 106)), mask=part).defective


@pytest.mark.parametrize(("name", "radius"), [("steel", 52), ("weave", 32)])
def test_a_mask_that_training_lacked_raises_no_alarms(name, radius):
    images = [surface(name, seed, 128)[0] for seed in range(30)]
    detector = texloom.train_detector(images[:20], 0.05, n_jobs=1)
    part = np.hypot(*np.mgrid[-64:64, -64:64]) < radius
    assert sum(detector.inspect(image, part).defective for image in images[20:]) <= 1
    assert detector.inspect(spotted(images[20], 64, 64), part).defective


def test_a_fault_that_fills_a_narrow_part_is_found(detector):
    part = np.zeros((128, 128), bool)
    part[40:88] = True
    assert not detector.inspect(weave(), part).defective
    assert detector.inspect(weave()[..., ::-1], part).defective
    assert detector.inspect(np.full((128, 128, 3), (92, 116, 150), np.uint8), part).defective


def test_a_mask_that_leaves_only_a_sliver_gets_no_verdict(detector):
    with pytest.raises(ImageError, match="too near a masked one"):
        detector.inspect(weave(), np.eye(128, dtype=bool))


@pytest.mark.parametrize("defect", ["stain", "wear"])
def test_the_area_of_a_patch_is_near_its_own(detector, defect):
    image, truth = surface("weave", 100, 128, defect=defect)
    assert 0.5 < detector.inspect(image).regions[0].area / truth.sum() < 2


def test_flat_surfaces_can_be_learned():
    flat = np.full((40, 50), 90, np.uint8)
    detector = texloom.train_detector([flat] * 4)
    assert not detector.inspect(flat).defective
    assert detector.inspect(spotted(flat, 20, 20)).defective


def test_unusable_images_get_one_message(detector):
    refused = {
        "at least 16 × 16": (weave()[:15], None),
        "every pixel is masked": (weave(), np.zeros((128, 128), bool)),
        "its mask is 9 × 8": (weave(), np.ones((8, 9), bool)),
        "5 bands": (np.zeros((64, 64, 5), np.uint8), None),
    }
    for message, arguments in refused.items():
        with pytest.raises(ImageError, match=message):
            detector.inspect(*arguments)
    for height, width in (16, 16), (17, 128), (101, 33):
        assert not detector.inspect(weave()[:height, :width]).defective


def test_the_rule_moves_without_training(detector):
    image = weave(defect="hole")
    (defect,) = detector.inspect(image).regions
    assert detector.adjusted(min_area=defect.pixels).inspect(image).defective
    assert not detector.adjusted(min_area=defect.pixels + 1).inspect(image).defective
    assert not detector.adjusted(threshold=defect.peak).inspect(image).defective
    assert detector.adjusted(false_alarms=0.2).threshold < detector.threshold
    with pytest.raises(TexloomError, match="write 1% as 0"):
        detector.adjusted(false_alarms=5)


@pytest.mark.parametrize(("count", "rate"), [(4, 0.01), (24, 0.05), (24, 0.01), (200, 0.05)])
def test_thresholds_keep_their_rate_on_gumbel_scores(count, rate):
    samples = np.sort(np.random.default_rng(0).gumbel(1, 0.1, (1000, count)))
    thresholds = np.array([GoodScores(scores, 1).threshold(rate) for scores in samples])
    achieved = np.mean(1 - np.exp(-np.exp((1 - thresholds) / 0.1)))
    assert rate / 2 < achieved < rate * (1.1 if count * rate > 1 else 2.5)


def test_a_strip_has_no_seams_and_threads_change_nothing(good):
    strip = surface("weave", 7, 1300)[0][:96]
    one, two = (texloom.train_detector(good[:8], n_jobs=jobs) for jobs in (1, 2))
    assert not one.inspect(strip).defective
    found = one.inspect(spotted(strip, 50, 1024))
    (defect,) = found.regions
    assert defect.box.x < 1022 < 1026 < defect.box.x + defect.box.width
    assert found.threshold > one.threshold
    np.testing.assert_array_equal(two.inspect(spotted(strip, 50, 1024)).heat, found.heat)


@pytest.mark.parametrize("side", [1, 7, 16, 100])
def test_regions_found_by_tile_are_scipys(side):
    heat = 1 + ndimage.gaussian_filter(np.random.default_rng(side).normal(size=(24, 40)), 0.8) - 0.3
    finder = DefectFinder(40, 1, core=0)
    for tile in tiles_of(heat.shape, side):
        finder.add(tile, heat[tile.slices])
    labels, _ = ndimage.label(heat > OUTLINE, np.ones((3, 3)))
    regions = [(labels == k, box) for k, box in enumerate(ndimage.find_objects(labels), 1)]
    expected = [(heat[own].max(), own.sum(), box) for own, box in regions if heat[own].max() > 1]
    found = [(d.peak, d.pixels, d.box.slices) for d in finder.defects(0, None)]
    assert found == sorted(expected, reverse=True)


def test_any_bank_can_stand_under_it(good):
    detector = texloom.train_detector(good[:8], bank={"gaussian": {"scales": 2}})
    assert detector.inspect(weave(defect="hole")).score > detector.inspect(weave()).score


def test_real_fabric_and_paper(data):
    for name, overlap in ("fabric-00", 0.9), ("paper-fvn02", 0.88):
        folder = data / "defects" / name
        scores = texloom.train_detector(folder, 0.05, n_jobs=1).evaluate(folder)
        assert scores.auroc > 0.99
        assert scores.region_overlap > overlap


def test_a_grey_image_is_refused_by_a_detector_of_colour(detector, good):
    with pytest.raises(ImageError, match="it is grey, and the good images are in colour"):
        detector.inspect(weave()[..., 1])
    of_grey = texloom.train_detector([image[..., 1] for image in good[:8]], n_jobs=1)
    assert not of_grey.inspect(weave()[..., 1]).defective
