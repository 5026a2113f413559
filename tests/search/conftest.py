import threading
from contextlib import contextmanager

import pytest

from folders import labelled
from texloom.search import build_index


@pytest.fixture
def images(tmp_path):
    """Three classes of four images."""
    return labelled(tmp_path / "home" / "images", seeds=range(4), side=48)


@pytest.fixture
def index(images):
    return build_index(images, images.parent / "images.index")


@pytest.fixture
def serving():
    """Runs the real server on a free port of loopback."""
    from texloom.search.server import listening

    @contextmanager
    def serve(index):
        with listening(index, 0) as server:
            thread = threading.Thread(target=server.run)
            thread.start()
            try:
                yield server
            finally:
                server.task_dispatcher.shutdown()
                server.trigger.pull_trigger(lambda: [c.close() for c in list(server._map.values())])
                thread.join()

    return serve
