import shutil

import pytest

from folders import labelled
from pages import running
from texloom.search import build_index


@pytest.fixture(scope="session")
def _template(tmp_path_factory):
    folder = labelled(tmp_path_factory.mktemp("template") / "images", seeds=range(4), side=48)
    return folder, build_index(folder, folder.parent / "images.index", cache=False).path


@pytest.fixture
def images(_template, tmp_path):
    """Three classes of four images."""
    return shutil.copytree(_template[0], tmp_path / "home" / "images")


@pytest.fixture
def index(_template, images):
    return build_index(images, shutil.copy(_template[1], images.parent))


@pytest.fixture
def serving():
    """Runs the real server on a free port of loopback."""
    from texloom.search.server import listening

    return lambda index: running(listening(index, 0))
