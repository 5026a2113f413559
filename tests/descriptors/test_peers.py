"""Runs docs/reference/other-libraries.md."""

import re
from pathlib import Path

import cv2
import mahotas
import numpy as np
import pytest
import skimage.color
import skimage.feature
from mahotas.features.lbp import lbp_transform

import texloom
from pictures import texture

PAGE = (Path(__file__).parents[2] / "docs/reference/other-libraries.md").read_text(encoding="utf-8")
ROWS = {
    topic: (theirs.strip("`"), ours.strip("`"))
    for topic, theirs, ours in re.findall(r"^\| (.+?) \| (.+?) \| (.+?) \|", PAGE, re.MULTILINE)[1:]
}
EQUAL = [topic for topic, (_, ours) in ROWS.items() if ours != "none"]
DIFFERENCES = {}
AXES = [(0, 1), (1, 0), (0, -1), (-1, 0)]


def states(topic):
    """Marks the test of a row that has no equivalent."""
    return lambda test: DIFFERENCES.setdefault(topic, test)


@pytest.fixture(scope="module")
def page():
    image = texture(48, 40, None, seed=1, grain=0.5)
    assert image.min() == 0, "the row on zeros needs some"
    names = {"image": image, "rgb": texture(), "size": (40, 48), "cv2": cv2, "skimage": skimage}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    return names


def theirs(topic, page, **names):
    return eval(ROWS[topic][0], page | names)


@pytest.mark.parametrize("topic", EQUAL)
def test_the_columns_are_equal(topic, page):
    tolerance = 1e-6 if "HOG" in topic else 1e-11
    found, wanted = eval(ROWS[topic][1], page), theirs(topic, page)
    assert np.shape(found) == np.shape(wanted)
    np.testing.assert_allclose(found, wanted, rtol=1e-9, atol=tolerance)


def test_every_other_row_has_a_test():
    assert set(DIFFERENCES) == set(ROWS) - set(EQUAL)


def exact_rises(image, points, radius):
    """Each point's rise over the centre, times 10¹⁰, for the pixels inside the border."""
    reach, whole = int(np.ceil(radius)), 100_000
    padded = np.pad(image, (0, 1)).astype(np.int64)
    y, x = np.mgrid[reach : image.shape[0] - reach, reach : image.shape[1] - reach]
    for angle in 2 * np.pi * np.arange(points) / points:
        dy, down = divmod(round(-radius * np.sin(angle) * whole), whole)
        dx, right = divmod(round(radius * np.cos(angle) * whole), whole)
        upper, lower = (
            (whole - right) * padded[row, x + dx] + right * padded[row, x + dx + 1]
            for row in (y + dy, y + dy + 1)
        )
        yield (whole - down) * upper + down * lower - whole**2 * padded[y, x]


@states("scikit-image: LBP ties")
@pytest.mark.parametrize(("points", "radius"), [(8, 1), (8, 2), (12, 1.5), (16, 2), (7, 2.5)])
def test_lbp_differs_from_scikit_image_only_at_exact_ties(points, radius):
    flats = np.arange(256, dtype=np.uint8).reshape(16, 16).repeat(8, 0).repeat(8, 1)
    image = np.vstack([texture(60, 128, None), texture(60, 128, None, grain=4) // 8, flats])
    reach = int(np.ceil(radius))
    inside = np.s_[reach:-reach, reach:-reach]
    lbp = texloom.descriptor("lbp", points=points, radius=radius, mapping="plain")
    codes = lbp.labels(image)[0][inside]
    others = skimage.feature.local_binary_pattern(image, points, radius).astype(int)[inside]
    rises = np.array(list(exact_rises(image, points, radius)))
    bits = np.arange(points)[:, None, None]
    np.testing.assert_array_equal(codes >> bits & 1, rises >= 0)
    assert (rises == 0).any()
    assert not rises[(codes ^ others) >> bits & 1 == 1].any()


def test_scikit_image_can_lose_a_tie():
    image = texture(60, 128, None, grain=4) // 8
    codes = texloom.descriptor("lbp", points=16, radius=2, mapping="plain").labels(image)[0]
    others = skimage.feature.local_binary_pattern(image, 16, 2)
    assert (others < codes).any()


@states("mahotas: LBP")
def test_mahotas_lbp_is_strict_and_off_centre(page):
    image = page["image"] // 32
    counts = theirs("mahotas: LBP", page)
    assert (len(counts), counts.sum()) == (36, image.size)
    if mahotas.__version__ != "1.4.19":
        pytest.skip("the circle's place is stated for mahotas 1.4.19")
    # Which of the four points are strictly brighter, on a circle one pixel down and to the right.
    brighter = [np.roll(image, (-1 - dy, -1 - dx), (0, 1)) > image for dy, dx in AXES]
    ones = np.bitwise_count(lbp_transform(image, 1, 4))
    np.testing.assert_array_equal(ones[4:-4, 4:-4], sum(brighter)[4:-4, 4:-4])


@states("scikit-image: HOG in colour")
def test_scikit_image_hog_takes_the_strongest_channel(page):
    strong = page["image"] // 4 * 4
    rgb = np.dstack([np.zeros_like(strong), strong, strong // 4])
    each = page["ours"]("hog", rgb, block=3, pooling="concatenate", channels="each").reshape(3, -1)
    np.testing.assert_allclose(
        theirs("scikit-image: HOG in colour", page, rgb=rgb), each[1], atol=1e-6
    )
    gray = page["ours"]("hog", page["rgb"], block=3, pooling="concatenate")
    assert abs(theirs("scikit-image: HOG in colour", page) - gray).max() > 0.01


@states("scikit-image: grey")
def test_scikit_image_weighs_colours_otherwise(page):
    primaries = 255 * np.eye(3, dtype=np.uint8)[None]
    gray = theirs("scikit-image: grey", page, rgb=primaries)
    np.testing.assert_allclose(gray, [[0.2125, 0.7154, 0.0721]])
    ours = texloom.descriptor("patches", size=1).transform(primaries.reshape(3, 1, 1, 3))
    np.testing.assert_allclose(ours.ravel() / 255, [0.299, 0.587, 0.114], atol=0.002)


@states("OpenCV: grey")
def test_opencv_grey_is_within_a_level(page):
    rgb = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    gray = theirs("OpenCV: grey", page, rgb=rgb).ravel()
    differences = abs(page["ours"]("patches", rgb, size=256) - gray)
    assert differences.max() == 1
    assert differences.mean() < 0.01


@states("OpenCV: HOG")
def test_opencv_hog_is_alike_once_transposed(page):
    image = texture(48, 40, None, grain=4)
    blocks = theirs("OpenCV: HOG", page, image=image).reshape(4, 5, 2, 2, 9)
    ours = page["ours"]("hog", image, pooling="concatenate")
    assert 0.7 < np.corrcoef(blocks.transpose(1, 0, 3, 2, 4).ravel(), ours)[0, 1] < 0.99
    assert np.corrcoef(blocks.ravel(), ours)[0, 1] < 0.4
    # A ramp at 0° lies on the bound between the first bin and the last.
    ramp = np.tile(np.arange(40, dtype=np.uint8), (48, 1))
    shared = theirs("OpenCV: HOG", page, image=ramp).reshape(-1, 9).any(axis=0)
    assert np.flatnonzero(shared).tolist() == [0, 8]
    assert np.flatnonzero(page["ours"]("hog", ramp).reshape(-1, 9).any(axis=0)).tolist() == [0]
