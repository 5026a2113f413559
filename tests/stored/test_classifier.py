"""A classifier of format 2 keeps its reasons, its tiles and its cautious confidence."""

import json
from pathlib import Path

import numpy as np
import pytest

import texloom
from stored_pixels import pattern

FIXTURES = Path(__file__).parent / "fixtures"


def picture(kind, seed, shape=(32, 32)):
    bands = [pattern(kind, seed + 50 * band, shape) // (16 + 4 * band) for band in range(3)]
    return np.dstack(bands).astype(np.uint8)


def answers(model):
    """Of a batch of new images, an unlike one of each sort and a frame; and of a dim batch."""
    new = [picture(seed % 3, 200 + seed) for seed in range(9)]
    frame = np.hstack([picture(kind, 9, (64, 64)) for kind in (0, 2, 2)])
    odd = [new[0] // 2, new[1][..., ::-1], new[2] // 32 * 32, new[3][:12, :12], frame]
    found = [*model.predict(new + odd), *model.predict([one - one // 8 for one in new])]
    return [[*one, one.runner_up, one.unlike, one.shares] for one in found]


def test_its_answers_are_as_recorded():
    model = texloom.load_model(FIXTURES / "classifier-2.texloom")
    recorded = json.loads((FIXTURES / "classifier-2.json").read_text())
    for found, expected in zip(answers(model), recorded["answers"], strict=True):
        assert found[1:4:2] == pytest.approx(expected[1:4:2], rel=1e-4)
        assert (found[:3:2], found[4:]) == (expected[:3:2], expected[4:])
    assert model.evaluation.cautious_accuracy == recorded["cautious_accuracy"]
