import unicodedata
from pathlib import Path

import pytest

from texloom import TexloomError
from texloom.datasets.labels import assign
from texloom.images.names import Finder

FINDER = Finder(["a/1.png", "a/2.png", "b/é 3.png"], Path("/scans/set"))
RIGHT = {0: "007", 1: "no", 2: "=1+1"}


def from_csv(tmp_path, text, what="label", column=""):
    path = tmp_path / "labels.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return assign(f"{path}{column}", FINDER, what)


@pytest.mark.parametrize(
    "text",
    [
        "path,label\na/1.png,007\na/2.png,no\nb/é 3.png,=1+1\n",
        "a/1.png,007\na/2.png,no\nb/é 3.png,=1+1",
        "\ufeffFile;CLASS\r\na\\1.png;007\r\n;\r\n\r\na\\2.PNG;no\r\nB\\É 3.png;=1+1\r\n",
        "sep=;\nScans, May;;\n;;\nimage;kind;\n1.png;007;\n2.png;no;\né 3.png;'=1+1;\n",
        "Label\tNo.\tName\n007\t1\t1.png\nno\t2\t2.png\n=1+1\t3\té 3.png\n",
        'id, "Class name", note\n1, "007", "a, b"\n2 ,no\xa0,\né 3,=1+1,\n',
        "f,label\rD:\\x\\a\\1.tif,007\r/scans/set/a/2.png,no\r./set/b/é 3.png,=1+1\r",
        "path,label\n1.png,007\n1.png,007\npath,label\n2.png,no\né 3.png,=1+1\nEnd of list\n",
        unicodedata.normalize("NFD", "path,label\n1.png,007\n2.png,no\né 3.png,=1+1\n"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    found = from_csv(tmp_path, text)
    assert (found.values, found.missing) == (RIGHT, {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label\né 3.png,a\n".encode("cp1252"), "CSV UTF-8"),
        ("path,label\n1.png,a\n".encode("utf-16-le"), "CSV UTF-8"),
        ("", "names none of the images"),
        ("path,label\n1.png,a\n1.png,b\n", "line 3: 1.png has two labels"),
        ("path,label\n1.png,Oak\n2.png,oak\n", "line 3: the label 'oak' is 'Oak' on line 2"),
        ("path,label\n1.png,oak, red\n", "line 2 has more cells"),
        ('path,label\n1.png,"oak\n2.png,ash\n', "line 2: check its quotes"),
        ("path,group\n1.png,g1\n", "no column called 'label'"),
        ("path,label\n1.png,#N/A\n", "no image has a label"),
        ("path,wood,site\n1.png,oak,x\n", "columns are path, wood, site"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(TexloomError, match=message):
        from_csv(tmp_path, text)


def test_one_table_gives_labels_and_groups(tmp_path):
    text = "path,class,group,site\n1.png,oak,g1,x\n"
    assert from_csv(tmp_path, text).values == {0: "oak"}
    assert from_csv(tmp_path, text, "group").values == {0: "g1"}
    assert from_csv(tmp_path, text, "group", "#Site").values == {0: "x"}
    with pytest.raises(TexloomError, match="no column called 'group'"):
        from_csv(tmp_path, "path,label\n1.png,oak\n", "group")


def test_a_name_in_another_folder_is_not_taken_for_a_file(tmp_path):
    found = from_csv(tmp_path, "path,label\nb/1.png,x\n2.png,y\n")
    assert (found.values, list(found.missing)) == ({1: "y"}, ["b/1.png"])


def test_a_name_that_fits_two_files_is_refused():
    with pytest.raises(TexloomError, match=r"could be any of a/x\.png, b/x\.png"):
        assign({"oak": ["x.png"]}, Finder(["a/x.png", "b/x.png"]), "label")


def test_patterns_and_folders():
    assert assign("folder", FINDER, "label").values == {0: "a", 1: "a", 2: "b"}
    assert assign(r"^\d", FINDER, "label").values == {0: "1", 1: "2"}
    assert assign(r"(\w)/(\d)", FINDER, "group").values == {0: "a_1", 1: "a_2"}
    with pytest.raises(TexloomError, match=r"For example, a/1\.png: its name does not match 'c'"):
        assign("c", FINDER, "label")
