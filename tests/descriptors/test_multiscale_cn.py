import itertools

import igraph
import numpy as np
import pytest

import texloom
from pictures import texture
from reference import multiscale_cn as reference
from texloom.errors import ParameterError, TexloomError
from texloom.features import Extractor
from texloom.testing import check_descriptor

GIVEN = [0.04, 0.01, 0.003]
IMAGE = texture(67, 95)
VALID = texture(67, 95, None, seed=1, grain=6) > 110


def test_it_conforms_with_given_thresholds_and_linked_layers():
    check_descriptor(texloom.descriptor("multiscale_cn", thresholds=GIVEN, multilayer=True))


@pytest.mark.parametrize("multilayer", [False, True])
@pytest.mark.parametrize("setting", [{}, {"step": 5, "radius": 1.5}, {"step": 40, "radius": 6}])
def test_it_agrees_with_numpy(setting, multilayer):
    setting = {"thresholds": GIVEN, "multilayer": multilayer, **setting}
    masked = np.ma.array(IMAGE, mask=np.dstack([~VALID] * 3))
    rows = texloom.descriptor("multiscale_cn", **setting).transform([IMAGE, masked])
    np.testing.assert_allclose(rows[0], reference.describe(IMAGE, **setting))
    np.testing.assert_allclose(rows[1], reference.describe(IMAGE, valid=VALID, **setting))


def test_degrees_between_layers_can_outgrow_a_byte():
    setting = {"thresholds": [1, 0.1, 1], "multilayer": True, "radius": 9}
    row = texloom.descriptor("multiscale_cn", **setting).describe(IMAGE)
    assert row[0] > 255
    np.testing.assert_allclose(row, reference.describe(IMAGE, **setting))


def test_out_degrees_are_those_of_igraph(simd_level):
    image = texture(9, 9, None)
    edges = [
        (p, q)
        for (p, a), (q, b) in itertools.permutations(enumerate(np.ndindex(image.shape)), 2)
        if (squared := (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2) <= 9
        and 0 < squared * (int(image[b]) - int(image[a])) / (18 * 255) <= 0.03
    ]
    descriptor = Extractor.of(
        texloom.descriptor("multiscale_cn", windows=9, thresholds=0.03)
    ).descriptor
    [degrees] = descriptor.panels(Extractor(descriptor).prepare_image(image)).values()
    assert degrees.ravel().tolist() == igraph.Graph(81, edges, directed=True).outdegree()


@pytest.mark.parametrize("multilayer", [False, True])
def test_thresholds_are_quantiles_of_the_training_weights(multilayer):
    others, shares = [texture(31, 33, seed=seed) for seed in range(70)], [0.9, 0.5, 1]
    descriptor = texloom.descriptor("multiscale_cn", quantile=shares, multilayer=multilayer)
    descriptor.fit([np.ma.array(IMAGE, mask=np.dstack([~VALID] * 3)), *others])
    for side, share, learned in zip([31, 15, 7], shares, descriptor.thresholds_, strict=True):
        weights = [reference.weights(image, side, 3, multilayer) for image in others]
        weights.append(reference.weights(IMAGE, side, 3, multilayer, VALID))
        assert learned == np.quantile(np.concatenate(weights), share, method="inverted_cdf")


def test_a_weight_equal_to_the_threshold_is_an_edge():
    image = np.array([[0, 51], [51, 103]], np.uint8)
    descriptor = texloom.descriptor("multiscale_cn", windows=2, radius=1, thresholds=0.1)
    assert descriptor.describe(image)[:3].tolist() == [0.5, 1, 0.625]


def test_flat_images_have_no_edges():
    rows = texloom.descriptor("multiscale_cn").fit_transform([np.full((31, 31), 9, np.uint8)])
    assert rows.tolist() == [[0, 0, 1, 0] * 3]


@pytest.mark.parametrize(
    "bad", [{"windows": 128}, {"radius": 10}, {"quantile": [0.1, 0.2]}, {"thresholds": []}]
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ParameterError, match=next(iter(bad))):
        texloom.descriptor("multiscale_cn", **bad)


def test_too_many_bands_to_link():
    with pytest.raises(TexloomError, match="at most 32 bands"):
        texloom.descriptor("multiscale_cn", multilayer=True).fit([texture(bands=33)])
