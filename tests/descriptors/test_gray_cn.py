import itertools

import igraph
import numpy as np
import pytest

import texloom
from pictures import texture
from reference import gray_cn as reference
from texloom.errors import ParameterError
from texloom.features import Extractor


@pytest.mark.parametrize("radius", [1, 2.5, 3, 9])
@pytest.mark.parametrize("signed", [True, False])
def test_it_agrees_with_numpy(radius, signed):
    image = texture(37, 70, None, grain=0.5)
    valid = texture(37, 70, None, seed=1) > 90
    descriptor = texloom.descriptor("gray_cn", radius=radius, signed=signed)
    rows = descriptor.transform([image, np.ma.array(image, mask=~valid)])
    for row, mask in zip(rows, [None, valid], strict=True):
        expected = reference.describe(image, radius, signed=signed, valid=mask)
        np.testing.assert_allclose(row, expected, atol=1e-12)


def test_degrees_are_those_of_igraph(simd_level):
    image = texture(11, 14, None)
    edges = [
        (p, q)
        for (p, a), (q, b) in itertools.combinations(enumerate(np.ndindex(image.shape)), 2)
        if (squared := (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2) <= 9
        and (squared + 9 * (int(image[a]) - int(image[b])) / 255) / 18 < 0.26
    ]
    descriptor = Extractor.of(texloom.descriptor("gray_cn", thresholds=0.26)).descriptor
    degrees = descriptor.panels(Extractor(descriptor).prepare_image(image))["Degree at t = 0.26"]
    assert degrees.ravel().tolist() == igraph.Graph(image.size, edges).degree()


def test_a_weight_equal_to_the_threshold_is_no_edge():
    descriptor = texloom.descriptor("gray_cn", radius=1, thresholds=[0.5, 0.501])
    assert descriptor.describe(np.zeros((2, 2), np.uint8)).tolist() == [1, 0, 1, 1, 0, 9]


def test_without_the_sign_turns_change_nothing():
    image = texture(bands=None)
    rows = texloom.descriptor("gray_cn", signed=False).transform([image, np.rot90(image), image.T])
    assert (rows == rows[0]).all()


@pytest.mark.parametrize("bad", [{"radius": 10}, {"thresholds": np.linspace(0, 1, 257)}])
def test_limits(bad):
    with pytest.raises(ParameterError, match=next(iter(bad))):
        texloom.descriptor("gray_cn", **bad)


@pytest.mark.parametrize(("name", "published"), [("vistex", 98.0), ("outex13", 86.8)])
def test_the_published_accuracy(data, name, published):
    paths = sorted((data / name).glob("c*_*"))
    labels = np.array([path.name.split("_")[0] for path in paths])
    features = texloom.descriptor("gray_cn").transform(paths)
    predicted = texloom.classifier("lda", ridge=0).leave_one_out(features, labels)
    assert 100 * np.mean(predicted == labels) == pytest.approx(published, abs=0.3)
