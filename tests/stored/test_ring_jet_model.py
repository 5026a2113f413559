"""A stored model of `ring_jet` keeps its features and answers. Never write its fixtures again."""

import json
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

import texloom
from stored_pixels import pattern

FIXTURES = Path(__file__).parent / "fixtures"


def picture(kind, seed, shape=(32, 32)):
    bands = [pattern(kind, seed + 50 * band, shape) // (16 + 4 * band) for band in range(3)]
    return np.dstack(bands).astype(np.uint8)


def probes():
    """One that is sampled on a grid and cut into blocks, and one with a hole."""
    hole = np.ma.array(picture(2, 102, (48, 40)))
    hole[10:20, 5:25] = np.ma.masked
    return [picture(0, 100), picture(1, 101, (100, 330)), hole]


def test_its_features_and_answers_are_as_recorded():
    model = texloom.load_model(FIXTURES / "ring-jet-2.texloom")
    recorded = json.loads((FIXTURES / "ring-jet-2.json").read_text())
    assert_allclose(model.descriptor.transform(probes()), recorded["features"], atol=1e-5)
    found = model.predict([picture(seed % 3, 200 + seed) for seed in range(6)])
    assert found.labels.tolist() == recorded["labels"]
    assert_allclose(found.confidence, recorded["confidence"], rtol=1e-3)
