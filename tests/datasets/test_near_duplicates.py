import numpy as np
import PIL.Image
import pytest

from pictures import texture
from texloom.datasets import load_dataset
from texloom.images.labels import with_mask


def save(path, pixels):
    path.parent.mkdir(exist_ok=True)
    PIL.Image.fromarray(pixels).save(path)


@pytest.mark.parametrize("tiles", [None, 32])
def test_a_jpeg_copy_shares_its_originals_group(tmp_path, tiles):
    for seed in range(12):
        for suffix in ("png", "jpg"):
            save(
                tmp_path / "ab"[seed % 2] / f"{seed}.{suffix}", texture(64, 64, seed=seed, grain=2)
            )
    dataset = load_dataset(tmp_path, tiles=tiles)
    sources = [name.partition(".")[0] for name in dataset.names]
    assert len(set(dataset.groups)) == len(set(zip(sources, dataset.groups, strict=True))) == 12
    assert any("look like copies" in note for note in dataset.notes)


def test_a_class_of_one_fixed_pattern_is_not_taken_for_copies(tmp_path):
    rng = np.random.default_rng(0)
    for label in range(3):
        for number in range(5):
            noisy = texture(64, 64, seed=label, grain=2) // 2 + rng.integers(0, 9, (64, 64, 3))
            save(tmp_path / str(label) / f"{number}.png", noisy.astype(np.uint8))
    assert len(set(load_dataset(tmp_path).groups)) == 15


def test_a_mask_saved_as_jpeg_has_no_ripples(tmp_path):
    inside = np.hypot(*np.ogrid[-24:24, -20:20]) < 15
    save(tmp_path / "mask.jpg", inside * np.uint8(255))
    np.testing.assert_array_equal(with_mask(texture(), tmp_path / "mask.jpg").mask[..., 0], ~inside)
