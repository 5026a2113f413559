import numpy as np
import pytest

import texloom
from texloom import features, synthetic
from texloom.datasets.alterations import ALTERATIONS, alter
from texloom.datasets.augmentation import Augmentation, Copies, describe_copies
from texloom.errors import TexloomError
from texloom.evaluation.folds import fit_folds, group_folds
from texloom.evaluation.pipeline import Pipeline
from texloom.images.image_set import ImageSet
from texloom.images.stack import Image

EVERY = list(ALTERATIONS)


def noise(*shape, seed=0, dtype=np.uint8):
    return np.random.default_rng(seed).integers(40, 200, shape).astype(dtype)


def copies_of(images, descriptor="ring_cn", augment="auto", **parameters):
    extractor = features.fit(texloom.descriptor(descriptor, **parameters), images)
    indices, asked = range(len(images)), Augmentation.of(augment)
    return describe_copies(extractor, ImageSet(images), indices, asked, pixels=1000)


@pytest.mark.parametrize("kind", EVERY)
def test_an_alteration_is_seeded_and_never_shows_what_a_mask_hides(kind):
    valid = np.ones((30, 44), bool)
    valid[10:16, 20:28] = False
    flat = Image(np.full((30, 44, 3), 150, np.uint8) * valid[..., None], valid)
    for seed in range(6):
        image = Image(noise(30, 44, 3))
        first, again = (alter(image, kind, np.random.default_rng(seed)).pixels for _ in range(2))
        assert np.array_equal(first, again)
        assert not np.array_equal(first, image.pixels)
        altered = alter(flat, kind, np.random.default_rng(seed))
        assert altered.valid.mean() > 0.5
        assert not altered.pixels[~altered.valid].any()
        spread = np.ptp(altered.pixels[altered.valid], axis=0).max()
        assert spread <= (60 if kind == "noise" else 2)


@pytest.mark.parametrize("shape", [(40, 40, 1), (9, 90, 5), (90, 9, 2), (1, 1, 3)])
def test_a_turn_leaves_no_empty_corner(shape):
    for seed in range(20):
        turned = alter(Image(np.full(shape, 99, np.uint8)), "turn", np.random.default_rng(seed))
        assert turned.pixels.min() >= 98


@pytest.mark.parametrize(
    ("images", "descriptor", "left_out"),
    [
        ((3, np.uint8), "ring_cn", []),
        ((1, np.uint8), "ring_cn", ["colour"]),
        ((5, np.uint8), "ring_cn", ["colour", "jpeg"]),
        ((1, np.float32), "ring_cn", ["colour", "jpeg"]),
        ((3, np.uint8), "edge_region", ["colour", "turn"]),
    ],
)
def test_the_kinds_suit_the_data_and_the_descriptor(images, descriptor, left_out):
    bands, dtype = images
    gain = 1 if dtype is np.uint8 else 37.3
    found = copies_of(
        [noise(32, 32, bands, seed=n, dtype=dtype) * gain for n in range(3)], descriptor
    )
    assert set(found.kinds) == set(EVERY) - set(left_out)


def test_kinds_can_be_chosen_or_turned_off():
    images = [synthetic.texture("straw", seed, 32) for seed in range(2)]
    assert set(copies_of(images, "edge_region", "turn,focus").kinds) == {"turn", "focus"}
    assert {"scale", "turn"}.isdisjoint(copies_of(images, augment=["no-scale", "no-turn"]).kinds)
    assert copies_of(images, augment="none") is None
    with pytest.raises(TexloomError, match="augment=colour cannot alter"):
        copies_of([noise(32, 32, 5)], augment="colour")
    for mistake in ("blur", "focus,no-scale", "none,focus"):
        with pytest.raises(TexloomError, match="The kinds are focus, "):
            Augmentation.of(mistake)


def test_threads_change_no_copy():
    images = [noise(32, 32, 3, seed=n) for n in range(5)]
    one, three = (copies_of(images, n_jobs=jobs) for jobs in (1, 3))
    assert np.array_equal(one.rows, three.rows)
    assert np.array_equal(one.sources, three.sources)


@pytest.mark.parametrize("count", [60, 6])
def test_lda_adds_the_variations_to_its_covariance(count):
    random = np.random.default_rng(0)
    rows, codes = random.normal(size=(count, 20)), np.arange(count) % 2
    changes = random.normal(size=(5, 20))
    lda = texloom.classifier("lda", ridge=0.1).fit(rows, codes, variations=changes)
    means = np.array([rows[codes == code].mean(axis=0) for code in (0, 1)])
    residuals = rows - means[codes]
    covariance = residuals.T @ residuals / count + changes.T @ changes + 0.1 * np.diag(rows.var(0))
    expected = (rows - means.mean(axis=0)) @ np.linalg.solve(covariance, means[1] - means[0])
    assert lda.decision_function(rows) == pytest.approx(expected)


@pytest.mark.parametrize("classifier", ["lda", "knn"])
def test_a_fold_learns_from_no_copy_of_a_row_that_it_holds_out(classifier):
    random = np.random.default_rng(0)
    rows, codes, groups = random.normal(size=(40, 5)), np.arange(40) % 2, np.arange(40)
    pipeline = Pipeline.of("none", classifier, texloom.descriptor("lbp"))
    test = group_folds(codes, groups, 4)[0]

    def probabilities(changed):
        altered = rows[::-1] + 0.01
        altered[::-1][changed] += 3
        copies = Copies(altered, groups[::-1], np.full(40, "focus"))
        (fold,) = fit_folds(pipeline, rows, codes, groups, [test], copies=copies)
        return fold.pipeline.classify(rows + 1.5)[1]

    assert np.array_equal(probabilities([]), probabilities(test))
    assert not np.array_equal(probabilities([]), probabilities(np.delete(groups, test)))


def test_no_copy_is_cropped_where_rare_spots_may_make_the_class():
    images = [noise(64, 64, seed=n, dtype=np.uint16) * 9 for n in range(3)]
    images[0][3:6, 3:6] = 30000
    assert set(copies_of(images).kinds) == set(EVERY) - {"colour", "jpeg", "framing", "scale"}
