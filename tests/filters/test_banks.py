"""The banks' contract, and their maps."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage import feature

import texloom
from texloom import filters
from texloom.plugins import builtin
from texloom.testing import check_filter_bank

IMAGE = texloom.synthetic.texture("bark", side=200)[:150]


class Blur(texloom.FilterBank):
    declared: int = 6
    fills: bool = True

    def filter(self, image):
        planes = np.moveaxis(image.pixels, 2, 0)
        planes = filters.fill(planes, image.valid if self.fills else None, levels=2)
        return [texloom.FeatureMaps(filters.gaussian(planes, 2))]

    def feature_names(self, layers):
        return list(layers)

    halo = property(lambda self: self.declared)
    alignment = 4


@pytest.mark.parametrize("name", builtin.texloom_filter_banks())
def test_built_in_banks_keep_the_contract(name):
    check_filter_bank(texloom.filter_bank(name))


def test_the_check_finds_a_short_halo_and_an_ignored_mask():
    check_filter_bank(Blur(declared=22))
    with pytest.raises(AssertionError, match="halo"):
        check_filter_bank(Blur(declared=1))
    with pytest.raises(AssertionError, match="mask's border"):
        check_filter_bank(Blur(fills=False))


def test_gaussian_bank_agrees_with_scipy_and_scikit_image():
    gray = ndimage.gaussian_filter(IMAGE[..., 0], 1)
    found = texloom.filter_bank("gaussian", scales=1).transform(gray)[8:-8, 8:-8]
    values = gray.astype(float)
    second = [
        ndimage.gaussian_filter(values, 1, order, truncate=7) for order in [(2, 0), 1, (0, 2)]
    ]
    expected = [
        ndimage.gaussian_filter(values, 1),
        ndimage.gaussian_gradient_magnitude(values, 1),
        *feature.hessian_matrix_eigvals(second),
    ]
    np.testing.assert_allclose(found, np.dstack(expected)[8:-8, 8:-8], rtol=0.03, atol=0.25)


@pytest.mark.parametrize("bands", [1, 2, 5])
def test_surface_takes_any_bands_and_ignores_the_exposure_of_deep_data(bands):
    deep = np.dstack([IMAGE, IMAGE[::-1]])[..., :bands] * 20.3 + 20_000
    bank = texloom.filter_bank("surface").fit([deep])
    found = bank.transform(deep)
    assert found.shape[2] == len(bank.get_feature_names_out())
    np.testing.assert_allclose(bank.transform(1.5 * deep), found, atol=0.02)


@pytest.mark.parametrize("name", ["surface", "gaussian"])
def test_a_map_is_the_banks_features_whatever_the_tiles(name):
    image = np.ma.MaskedArray(np.tile(IMAGE[:40], (1, 4, 1)), False)
    image[5:20, 380:420] = np.ma.masked
    whole = texloom.filter_bank(name).transform(image)
    np.testing.assert_array_equal(texloom.texture_map(image, bank=name, tile=200, n_jobs=2), whole)
    part = texloom.texture_map(image, bank=name, step=3, part=(501, 4, 60, 30), features=[2, 0])
    np.testing.assert_array_equal(part, whole[5:34:3, 502:561:3][..., [2, 0]])


def test_map_command_writes_a_bank(cli, tmp_path):
    source, output = tmp_path / "in.tif", tmp_path / "map.tif"
    tifffile.imwrite(source, IMAGE)
    done = cli(
        "map", source, "--bank", "gaussian", "-p", "scales=2", "-f", "gradient", "-o", output
    )
    assert done.returncode == 0, done.stderr
    expected = texloom.filter_bank("gaussian", scales=2).transform(IMAGE)[
        ..., [3, 4, 5, 15, 16, 17]
    ]
    np.testing.assert_array_equal(tifffile.imread(output), expected)
    assert (
        "neither -d nor -w" in cli("map", source, "--bank", "surface", "-w", 5, "-o", output).stderr
    )
    assert "-w" in cli("map", source, "-o", output).stderr
