import csv
from pathlib import PurePosixPath, PureWindowsPath

import numpy as np
import pytest

from texloom import TexloomError, persistence
from texloom._utils.files import atomic, sqlite_uri, write_csv


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    def rows():
        yield [2]
        raise KeyboardInterrupt

    write_csv(tmp_path / "a.csv", ["x"], [[1]])
    with pytest.raises(KeyboardInterrupt):
        write_csv(tmp_path / "a.csv", ["x"], rows())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["x\n1\n"]


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(TexloomError, match="not a regular file"), atomic(tmp_path):
        pass


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PurePosixPath("/a b/c?#%"), "file:///a%20b/c%3F%23%25"),
        (PureWindowsPath(r"C:\a\b"), "file:///C:/a/b"),
        (PureWindowsPath(r"\\server\share\b"), "file:////server/share/b"),
    ],
)
def test_a_database_address_never_names_a_host(path, uri):
    assert sqlite_uri(path, "mode=rw") == f"{uri}?mode=rw"


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_csv(tmp_path / "a.csv", ["=h"], [["=1+1", "@x", "-2+3", "-1", -1.5, "a=b"]])
    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert rows == [["'=h"], ["'=1+1", "'@x", "'-2+3", "-1", "-1.5", "a=b"]]


def test_saved_state_keeps_arrays_and_notices_damage():
    saved = persistence.to_bytes({"a": [np.arange(3, dtype=np.int16), 0.1], "b": np.array(["é"])})
    tree = persistence.from_bytes(saved, "x")
    np.testing.assert_array_equal(tree["a"][0], np.arange(3, dtype=np.int16), strict=True)
    assert (tree["a"][1], tree["b"].tolist()) == (0.1, ["é"])
    for damaged in (saved[:-30], saved.replace(b"0.1", b"0.2")):
        with pytest.raises(TexloomError, match="x is damaged"):
            persistence.from_bytes(damaged, "x")


def test_objects_cannot_be_saved():
    with pytest.raises(TexloomError, match="only JSON values"):
        persistence.to_bytes({"a": np.array([None])})
