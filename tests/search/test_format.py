"""fixtures/index-1.sqlite was written by the first release, and must open in every later one.

It indexes `labelled(images, seeds=range(3), side=32)` by `lbp`, in tiles of 16, with cells.
"""

import json
import shutil
from pathlib import Path

import pytest

from folders import labelled
from texloom import TexloomError, persistence, synthetic
from texloom.search import build_index, open_index
from texloom.search.database import transaction

FIXTURES = Path(__file__).parent / "fixtures"
QUERY = synthetic.texture("moss", 99, 16)


@pytest.fixture
def first(tmp_path):
    labelled(tmp_path / "images", seeds=range(3), side=32)
    return open_index(shutil.copy(FIXTURES / "index-1.sqlite", tmp_path))


def test_format_1_gives_the_results_that_it_gave(first, tmp_path):
    recorded = json.loads((FIXTURES / "recorded.json").read_text())
    for method in ("exact", "two-stage"):
        matches = first.search(QUERY, 5, method=method)
        assert [[m.path.name, list(m.box)] for m in matches] == recorded["matches"]
        assert [m.distance for m in matches] == pytest.approx(recorded["distances"], rel=1e-4)
        assert all(match.path.exists() for match in matches)
    followed = [[m.link.kind, Path(m.link.target).name] for m in first.links.follow(QUERY)]
    assert followed == recorded["links"]
    assert first.links.picture(3).startswith(b"\xff\xd8")

    labelled(tmp_path / "images", ["bark"], [0])
    assert build_index(tmp_path / "images", first.path).changes.added == 1


def test_a_later_format_asks_for_an_upgrade(first):
    with transaction(first.path, write=True) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(TexloomError, match="upgrade"):
        open_index(first.path)


def test_a_descriptor_is_never_imported_by_the_name_in_an_index(first):
    with transaction(first.path, write=True) as database:
        tree = persistence.from_bytes(database.get("space"), "")
        tree["descriptor"]["name"] = "subprocess:Popen"
        database.put(space=persistence.to_bytes(tree))
    with pytest.raises(TexloomError, match="install the plugin"):
        first.search(QUERY)
    assert len(list(build_index([], first.path, "lbp", refit=True).links)) == 3


def test_an_index_in_a_folder_that_cannot_be_written_is_searched(first, monkeypatch):
    expected = first.search(QUERY)
    monkeypatch.setattr("os.access", lambda *_: False)
    with transaction(first.path):
        assert not list(first.path.parent.glob("*-wal"))
    assert open_index(first.path).search(QUERY) == expected
