"""Nodata and empty bands, in a data set that is resized or cut before a descriptor sees it."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import texloom
from pictures import texture
from texloom.datasets import load_dataset
from texloom.images.pixels import resized


def write(root, change):
    for seed in range(6):
        folder = root / "ab"[seed % 2]
        folder.mkdir(parents=True, exist_ok=True)
        plane = np.random.default_rng(seed).normal(500, 30, (40, 40)).astype("f4")
        tifffile.imwrite(folder / f"{seed}.tif", change(plane), photometric="minisblack")
    return root


def with_hole(value):
    return lambda plane: np.where(np.indices(plane.shape).sum(axis=0) < 12, value, plane)


def train(folder, nodata="auto", **options):
    descriptor = texloom.descriptor("histogram_stats", nodata=nodata)
    return texloom.train(
        folder, descriptor=descriptor, augment="none", n_jobs=1, cache=False, **options
    )


def test_a_stated_nodata_value_does_not_blend_when_resized(tmp_path):
    stated, declared = (write(tmp_path / str(v), with_hole(v)) for v in (-999, np.nan))
    models = train(stated, -999, resize=24), train(declared, resize=24)
    rows = [
        model.descriptor.transform(model.resized(texloom.find_images(folder)))
        for model, folder in zip(models, (stated, declared), strict=True)
    ]
    assert_allclose(*rows)
    assert_allclose(*(model.descriptor.calibration_.value_range for model in models))


def test_an_experiment_resizes_round_its_descriptors_nodata(tmp_path, monkeypatch):
    given = []

    def spy(**options):
        given.append(options["nodata"])
        raise texloom.TexloomError("enough")

    monkeypatch.setattr("texloom.experiment.runner.load_dataset", spy)
    spec = {
        "dataset": {"path": str(write(tmp_path, with_hole(-999))), "resize": 24},
        "descriptors": [{"lbp": {"nodata": -999}}, "glcm"],
    }
    with pytest.raises(texloom.TexloomError, match="enough"):
        texloom.experiment.run(spec)
    assert given == [(-999,)]


def test_a_zero_in_one_band_of_a_colour_is_resized_as_data():
    picture = texture(40, 40, 3) | 1
    picture[10:20, 10:20, 1] = 0
    assert_array_equal(resized(picture, 24, [0]), resized(picture, 24))


@pytest.mark.parametrize("options", [{}, {"resize": 32, "tiles": 16}])
def test_a_band_without_values_is_left_out_of_training(tmp_path, options):
    three = write(tmp_path / "3", lambda p: np.dstack([p, p * np.nan, p.T]))
    two = write(tmp_path / "2", lambda p: np.dstack([p, p.T]))
    with pytest.warns(texloom.DataWarning, match="band 1 holds no value"):
        model = train(three, **options)
    found, expected = (
        one.descriptor.transform(one.resized(texloom.find_images(folder)))
        for one, folder in ((model, three), (train(two, **options), two))
    )
    assert_allclose(found, expected)
    samples = load_dataset(three).samples
    assert len({sample.likeness for sample in samples}) == 6
    assert all(sample.sketch.any() for sample in samples)
