import numpy as np
import pytest
from scipy import ndimage
from skimage import filters

import texloom

IMAGE = np.random.default_rng(0).integers(0, 256, (48, 56), np.uint8)


def described(name, image, **parameters):
    descriptor = texloom.descriptor(name, **parameters)
    return dict(zip(descriptor.get_feature_names_out(), descriptor.describe(image), strict=True))


@pytest.mark.parametrize("angle", [0, 45, 90, 135])
def test_gabor_energies_are_scikit_images(angle):
    centred = IMAGE - IMAGE.mean()
    # Its angles go clockwise on the screen.
    magnitude = np.hypot(*filters.gabor(centred, 1 / 6, -np.radians(angle), n_stds=4))
    found = described("gabor_energy", IMAGE, wavelengths=6)
    assert found[f"w6_a{angle}_mean"] == pytest.approx(magnitude.mean(), rel=0.01)
    assert found[f"w6_a{angle}_std"] == pytest.approx(magnitude.std(), rel=0.01)


def test_laws_energies_are_those_of_the_masks():
    mask = np.outer([-1, -2, 0, 2, 1], [-1, 0, 2, 0, -1])
    energy = sum(abs(ndimage.correlate(IMAGE.astype(float), m)) for m in (mask, mask.T)) / 2
    assert described("laws_energy", IMAGE)["E5S5_mean"] == pytest.approx(energy.mean())
    maps = texloom.filter_bank("laws", window=5).transform(IMAGE)
    np.testing.assert_allclose(maps[..., 5], ndimage.uniform_filter(energy, 5), rtol=1e-4)


@pytest.mark.parametrize("name", ["gabor_energy", "laws_energy"])
def test_brightness_and_a_masks_edge_are_no_texture(name):
    flat = np.ma.MaskedArray(np.full((48, 56), 200, np.uint8), IMAGE < 40)
    assert max(described(name, flat).values()) < 0.02


@pytest.mark.parametrize(
    ("name", "bank", "shared", "own"),
    [
        ("laws_energy", "laws", {}, {"window": 1}),
        ("gabor_energy", "gabor_magnitude", {"wavelengths": 3}, {}),
    ],
)
def test_the_strips_of_a_large_masked_image_join(name, bank, shared, own):
    large = np.tile(IMAGE, (4, 9))
    large = np.ma.MaskedArray(large, (large < 40) | (np.arange(len(large))[:, None] < 80))
    maps = texloom.filter_bank(bank, **shared, **own).transform(large).astype(float)
    wanted = np.column_stack([np.nanmean(maps, (0, 1)), np.nanstd(maps, (0, 1))]).ravel()
    np.testing.assert_allclose(texloom.descriptor(name, **shared).describe(large), wanted)
