from pathlib import Path

import numpy as np
import pytest

from folders import save
from texloom import synthetic


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    """Two images of moss, sand and bark side by side, 48 pixels of each."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("a.png", "more/b.png")):
        strips = [synthetic.texture(kind, seed, 96)[:, :48] for kind in ("moss", "sand", "bark")]
        save(Path("images", name), np.hstack(strips))
