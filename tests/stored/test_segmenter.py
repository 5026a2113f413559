"""A stored classifier of pixels keeps its answers. Never write its fixtures again."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import texloom
from stored_pixels import scene

FIXTURES = Path(__file__).parent / "fixtures"


def bands(seed):
    """Both bright, as those of one camera are."""
    return scene(seed) * np.uint16([1, 40])


def probes():
    """A new scene, a darker one, and one with a hole and a part that is unfamiliar."""
    odd = np.ma.MaskedArray(bands(4), False)
    odd[10:30, 40:60], odd[60:, :70] = np.ma.masked, bands(5)[60:, :70] // 4096 * 4096
    return {"new": bands(2), "dark": bands(3) // 2, "odd": odd}


@pytest.mark.filterwarnings("ignore::texloom.RangeWarning")
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_segmenter(tmp_path, saved_again):
    model = texloom.load_model(FIXTURES / "segmenter-1.texloom")
    if saved_again:
        model.save(tmp_path / "again")
        model = texloom.load_model(tmp_path / "again")
    assert model.legend.by_value() == {2: "fine", 4: "4", 6: "coarse"}
    assert "scored on whole strokes" in model.evaluation.summary()
    with np.load(FIXTURES / "segmenter-1.npz") as recorded:
        for name, image in probes().items():
            found = texloom.segment(model, image)
            assert_array_equal(found.labels.filled(0), recorded[f"{name}_labels"])
            assert_allclose(found.confidence[::4, ::4], recorded[f"{name}_confidence"], atol=1e-4)
            assert_allclose([found.unfamiliar, *found.exposure], recorded[name], atol=0.005)
