import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import texloom
from pictures import texture
from texloom.features import Extractor


def lines(image, descriptor):
    figure = texloom.draw(image, descriptor)
    return {line.get_label(): line for axes in figure.axes for line in axes.lines}


@pytest.mark.parametrize("name", ["sgf", "fuzzy_entropy"])
@pytest.mark.parametrize("bands", [3, 13])
def test_the_first_layers_curves_are_drawn_from_one(name, bands):
    image = texture(bands=bands)
    drawn = lines(image, texloom.descriptor(name, channels="each"))
    curves = texloom.descriptor(name).curves(image[..., 0])
    assert list(drawn) == list(curves)
    for label, curve in curves.items():
        assert_array_equal(drawn[label].get_xdata(), range(1, len(curve) + 1))
        assert_array_equal(drawn[label].get_ydata(), curve)


def test_gray_cn_is_drawn_against_its_thresholds():
    descriptor = texloom.descriptor("gray_cn", thresholds=[0.5, 0.1, 0.2])
    entropy = descriptor.describe(texture())[1::3]
    expected = [(0.1, entropy[1]), (0.2, entropy[2]), (0.5, entropy[0])]
    assert_allclose(lines(texture(), descriptor)["entropy"].get_xydata(), expected)


def test_a_curve_of_one_point_is_visible():
    drawn = lines(texture(), texloom.descriptor("gray_cn", thresholds=0.1))
    assert drawn["energy"].get_marker() == "o"


def test_hog_strokes_follow_the_edges_and_skip_masked_squares():
    stripes = np.ma.array(np.tile(np.uint8([0, 0, 255, 255]), (16, 8)), mask=False)
    stripes[:, 16:] = np.ma.masked
    hog = Extractor.of(texloom.descriptor("hog", orientations=64)).descriptor
    stars = hog.panels(Extractor(hog).prepare_image(stripes))["Edges in squares of 16 pixels"][
        ..., 0
    ]
    assert stars[:, 12].min() > 0.6
    assert not stars[:, 14:].any()
