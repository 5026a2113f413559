import numpy as np
import pytest

import texloom
from pictures import texture
from reference import edge_region as reference
from texloom.descriptors.capabilities import HasIndexColumns
from texloom.errors import ImageError, TexloomError


def named(image, **parameters):
    descriptor = texloom.descriptor("edge_region", **parameters).fit([image])
    return dict(zip(descriptor.get_feature_names_out(), descriptor.describe(image), strict=True))


@pytest.mark.parametrize("threshold", [0, 8, 20.5])
def test_it_agrees_with_numpy(threshold, simd_level):
    valid = texture(53, 77, None, seed=1, grain=3) > 70
    smooth = texture(53, 77, None, grain=2)
    extreme = np.where(texture(53, 77, None, grain=0.3) > 128, 255, 0).astype(np.uint8)
    descriptor = texloom.descriptor("edge_region", threshold=threshold)
    for image in (smooth, extreme):
        rows = descriptor.transform([image, np.ma.array(image, mask=~valid)])
        np.testing.assert_allclose(rows[0], reference.describe(image, threshold))
        np.testing.assert_allclose(rows[1], reference.describe(image, threshold, valid))


@pytest.mark.parametrize(
    ("angle", "down", "right"), [(0, 1, 0), (45, 1, 1), (90, 0, 1), (135, 1, -1)]
)
def test_stripes_get_their_angle(angle, down, right):
    y, x = np.indices((12, 12))
    features = named(((down * y + right * x) % 3 * 51).astype(np.uint8))
    assert features[f"ratio_{angle}"] == features[f"p_{angle}_given_{angle}"] == 1
    assert features[f"contrast_{angle}"] == 0.4


def test_a_flat_image_is_all_blank():
    features = named(np.full((4, 4), 7, np.uint8))
    assert {k: v for k, v in features.items() if v} == {"ratio_blank": 1, "p_blank_given_blank": 1}


def test_a_mask_that_leaves_no_whole_window_is_an_error():
    image = np.ma.array(texture(bands=None))
    image[::3] = np.ma.masked
    with pytest.raises(ImageError, match="nothing to measure"):
        named(image)


@pytest.mark.parametrize(("count", "others"), [(1, 1), (3, 16), (131, 37), (0, 2), (2, 0)])
def test_the_distance_agrees_with_scipy(count, others, simd_level):
    rng = np.random.default_rng(0)
    first, second = rng.random((count, 35)), np.asfortranarray(rng.random((others, 35)))
    descriptor = texloom.descriptor("edge_region")
    assert isinstance(descriptor, HasIndexColumns)
    found = descriptor.distance(first, second)
    np.testing.assert_allclose(found, reference.distance(first, second))
    assert (found == descriptor.distance(second, first).T).all()
    assert not descriptor.distance(first, first).diagonal().any()


def test_layers_add_their_distances_and_index_columns():
    images = [texture(seed=seed) for seed in range(3)]
    descriptor = texloom.descriptor("edge_region", channels="each").fit(images)
    rows = descriptor.transform(images)
    expected = sum(reference.distance(layer, layer) for layer in np.hsplit(rows, 3))
    np.testing.assert_allclose(descriptor.distance(rows, rows), expected)
    names = descriptor.get_feature_names_out()
    assert list(names[descriptor.index_columns]) == [n for n in names if "given" not in n]
    assert texloom.descriptor("edge_region").index_columns.tolist() == list(range(10))


def test_the_distance_refuses_other_features():
    with pytest.raises(TexloomError, match="35 features"):
        texloom.descriptor("edge_region").distance(np.ones((2, 10)), np.ones((2, 10)))
