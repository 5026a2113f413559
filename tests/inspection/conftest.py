import pytest

import texloom
from texloom.inspection import surface


@pytest.fixture(scope="package")
def good():
    return [surface("weave", seed, 128)[0] for seed in range(20)]


@pytest.fixture(scope="package")
def detector(good):
    return texloom.train_detector(good, 0.01, n_jobs=1)
