"""Stored files of each format keep their answers. Never write these fixtures again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import texloom
from stored_pixels import floats, probes, scene, two_bands, write_files

FIXTURES = Path(__file__).parent / "fixtures"
RECORDED = json.loads((FIXTURES / "recorded.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore::texloom.RangeWarning")


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize(
    ("name", "form"), [("two-bands-1", two_bands), ("two-bands-2", two_bands), ("floats-1", floats)]
)
def test_a_model(tmp_path, name, form, saved_again):
    model = texloom.load_model(FIXTURES / f"{name}.texloom")
    if saved_again:
        model.save(tmp_path / "again")
        model = texloom.load_model(tmp_path / "again")
    found, recorded = model.predict(probes(form)), RECORDED[name]
    assert_allclose(model.descriptor.transform(probes(form)), recorded["features"], rtol=1e-9)
    assert_array_equal(found.labels, recorded["labels"])
    assert_allclose(found.confidence, recorded["confidence"], rtol=1e-6)
    assert_allclose(found.novelty, recorded["novelty"], rtol=1e-6)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", ["named", "infrared"])
def test_a_calibration_reads_files_as_it_did(tmp_path, kind, version):
    """Format 1 took the luma of any three channels, and dropped any band tagged as alpha."""
    name, file = f"{kind}-calibration-{version}", write_files(tmp_path)[kind]
    table = texloom.extract(file, "haralick", calibration=FIXTURES / f"{name}.texloom")
    assert table.names == RECORDED[name]["names"]
    assert_allclose(table.features, RECORDED[name]["features"], rtol=1e-9)


@pytest.mark.parametrize("name", ["two-bands-calibration-1", "two-bands-calibration-2"])
def test_a_calibration(name):
    descriptor = texloom.tables.load_calibration(FIXTURES / f"{name}.texloom")
    recorded = RECORDED[name]
    assert descriptor.get_feature_names_out().tolist() == recorded["names"]
    assert_allclose(descriptor.transform(probes(two_bands)), recorded["features"], rtol=1e-9)


def test_a_model_of_a_raster():
    found = texloom.segment(texloom.load_model(FIXTURES / "raster-1.texloom"), scene(2))
    with np.load(FIXTURES / "raster-1.npz") as recorded:
        assert_array_equal(found.labels, recorded["labels"])
        assert_allclose(found.confidence[::4, ::4], recorded["confidence"], atol=1e-5)


@pytest.mark.parametrize("name", ["two-bands-index-1", "two-bands-index-2"])
def test_an_index(tmp_path, name):
    index = texloom.open_index(shutil.copy(FIXTURES / f"{name}.sqlite", tmp_path))
    for probe, recorded in zip(probes(two_bands), RECORDED[name], strict=True):
        matches, (names, distances) = index.search(probe, 3), zip(*recorded, strict=True)
        assert tuple(Path(match.path).name for match in matches) == names
        assert_allclose([match.distance for match in matches], distances, rtol=1e-4)
