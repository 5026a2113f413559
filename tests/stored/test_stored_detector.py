"""Detectors of every format keep their answers."""

import json
from pathlib import Path

import numpy as np
import pytest

import texloom
from stored_pixels import pattern

FIXTURES = Path(__file__).parent / "fixtures"


def colour(seed, shape=(48, 56)):
    bands = [60 + pattern(1, seed + 50 * band, shape) // (40 + 8 * band) for band in range(3)]
    return np.dstack(bands).astype(np.uint8)


def answers(detector, picture):
    """On a good image, a spotted one, the same under a mask, a flat one and a tiled strip."""
    spotted, strip = picture(20), picture(21, (24, 1300))
    spotted[20:26, 30:36] //= 3
    strip[10:16, 1021:1027] //= 3
    mask = np.tri(*spotted.shape[:2], 25, bool)
    found = [
        *map(detector.inspect, [picture(20), spotted, np.full_like(spotted, spotted.max()), strip]),
        detector.inspect(spotted, mask),
    ]
    return [
        [one.score, one.threshold, float(one.heat.mean()), *(v for d in one.regions for v in d.box)]
        + [defect.pixels for defect in one.regions]
        for one in found
    ]


def test_a_stored_detector_keeps_its_answers(simd_level):
    recorded = json.loads((FIXTURES / "detectors-1.json").read_text())["colour"]
    detector = texloom.load_model(FIXTURES / "colour-detector-1.texloom")
    for found, expected in zip(answers(detector, colour), recorded, strict=True):
        assert found == pytest.approx(expected, rel=1e-3)
