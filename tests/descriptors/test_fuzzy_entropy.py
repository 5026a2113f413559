import numpy as np
import pytest

import texloom
from pictures import texture
from reference import fuzzy_entropy as reference
from texloom.errors import ImageError, ParameterError
from texloom.testing import check_descriptor


def fuzzy(**parameters):
    return texloom.descriptor("fuzzy_entropy", **parameters)


def test_other_parameters_conform():
    check_descriptor(fuzzy(clusters=3, length=5, tail=2))


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(("clusters", "length"), [(2, 12), (3, 17), (19, 11), (2, 61)])
def test_features_and_curves_match_numpy(clusters, length, masked):
    gray = texture(61, 83, bands=None, seed=clusters, grain=2)
    valid = np.random.default_rng(0).random(gray.shape) > 0.02 if masked else None
    image = np.ma.array(gray, mask=~valid) if masked else gray
    descriptor = fuzzy(clusters=clusters, length=length)

    row, curves = descriptor.describe(image), descriptor.curves(image)
    np.testing.assert_allclose(row, reference.describe(gray, valid, clusters, length), atol=1e-9)
    expected = reference.curves(gray, valid, clusters, length)
    np.testing.assert_allclose(list(curves.values()), expected, atol=1e-9)
    assert list(curves) == list(descriptor.get_feature_names_out())
    np.testing.assert_allclose(row, [curve[-10:].mean() for curve in curves.values()], atol=1e-15)


def test_colour_is_each_channel_on_its_own():
    rgb = texture()
    descriptor = fuzzy(channels="each").fit([rgb])
    alone = [fuzzy().describe(rgb[..., band]) for band in range(3)]
    np.testing.assert_array_equal(descriptor.describe(rgb), np.concatenate(alone))
    assert list(descriptor.curves(rgb)) == list(descriptor.get_feature_names_out())


def test_nothing_changes_along_a_stripe():
    stripes = np.tile(texture(48, 1, bands=None), (1, 36))
    dark_rows, dark_columns, bright_rows, bright_columns = fuzzy().describe(stripes)
    assert dark_rows == bright_rows == 0
    assert min(abs(dark_columns), abs(bright_columns)) > 1e-3


def test_a_negative_swaps_the_clusters():
    gray = texture(bands=None)
    np.testing.assert_allclose(
        fuzzy().describe(255 - gray), np.roll(fuzzy().describe(gray), 2), atol=1e-9
    )


@pytest.mark.parametrize("clusters", [2, 3, 256])
def test_fewer_levels_than_clusters(clusters):
    descriptor = fuzzy(clusters=clusters)
    for level in (0, 77, 255):
        assert not descriptor.describe(np.full((12, 12), level, np.uint8)).any()
    two_levels = np.where(texture(bands=None) > 128, 200, 10).astype(np.uint8)
    assert np.isfinite(descriptor.describe(two_levels)).all()


def test_a_tail_longer_than_the_curve_is_refused():
    with pytest.raises(ParameterError, match="the curve has 7 points"):
        fuzzy(length=8, tail=8)


def test_the_default_tail_is_all_of_a_short_curve():
    gray, short = texture(bands=None), fuzzy(length=8)
    means = [curve.mean() for curve in short.curves(gray).values()]
    np.testing.assert_allclose(short.describe(gray), means, atol=1e-15)


def test_curves_are_named_as_features_even_without_fit():
    rgb, each = texture(), fuzzy(channels="each")
    assert list(each.curves(rgb)) == list(each.fit([rgb]).get_feature_names_out())


def test_curves_need_an_unmasked_run():
    gray = texture(bands=None)
    with pytest.raises(ImageError, match="nothing to measure"):
        fuzzy().curves(np.ma.array(gray, mask=np.indices(gray.shape).sum(axis=0) % 5 == 0))


def test_two_crops_agree_at_the_default_length_and_not_on_whole_lines(data):
    plates = [texloom.read_image(data / "brodatz" / f"D{n}.gif") for n in range(1, 113, 2)]
    crops = [[plate[at : at + 215, at : at + 215] for plate in plates] for at in (105, 320)]

    def correlations(descriptor):
        first, second = map(descriptor.transform, crops)
        return np.diag(np.corrcoef(first.T, second.T), 4)

    assert correlations(fuzzy()).min() > 0.75
    assert correlations(fuzzy(length=215)).mean() < 0.5
