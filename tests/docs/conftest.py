import functools
import shutil

import pytest

from texloom import synthetic


@pytest.fixture(scope="session")
def drawn_samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    synthetic.write_samples(folder)
    return folder


@pytest.fixture
def _quick_samples(drawn_samples, monkeypatch):
    """Most examples start by drawing the samples, which would take a large part of their time."""

    @functools.wraps(synthetic.write_samples)
    def copy(folder="."):
        shutil.copytree(drawn_samples, folder, dirs_exist_ok=True)

    monkeypatch.setattr(synthetic, "write_samples", copy)
