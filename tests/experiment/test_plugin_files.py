import os

import jsonschema
import numpy as np
import pytest

import texloom
from idea import IDEA
from texloom import TexloomError
from texloom.experiment.schema import json_schema
from texloom.parallel import processes
from toys import run_yaml, save_classes

SPEC = "dataset: images\nplugins:\n  - idea.py\ndescriptors: [idea]\n"


@pytest.fixture
def folder(tmp_path):
    save_classes(tmp_path / "images")
    (tmp_path / "idea.py").write_text(IDEA)
    return tmp_path


def test_an_edit_that_keeps_size_and_time_gets_new_features(folder):
    first = run_yaml(folder, SPEC)
    file, before = folder / "idea.py", (folder / "idea.py").stat()
    file.write_text(IDEA.replace("GAIN = 1", "GAIN = 2"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    second = run_yaml(folder, SPEC)
    np.testing.assert_array_equal(second.results[0].features(), 2 * first.results[0].features())
    assert first.versions[str(file)] != second.versions[str(file)]
    assert second.spec["plugins"] == [str(file)]


def test_its_names_hold_in_its_spec_alone(folder):
    assert run_yaml(folder, SPEC).results[0].accuracy > 0.9
    with pytest.raises(TexloomError, match="unknown descriptor 'idea'"):
        texloom.descriptor("idea")


def test_it_works_in_other_processes(folder, monkeypatch):
    spec = SPEC + "classifiers: near\nprotocol: {k_fold: {folds: 3}}"
    alone = run_yaml(folder, spec, n_jobs=1).results[0]
    monkeypatch.setattr(processes, "START_SECONDS", 0)
    monkeypatch.setattr(processes, "_HAND_OVER_SECONDS", 0)
    shared = run_yaml(folder, spec, n_jobs=2).results[0]
    np.testing.assert_array_equal(shared.predicted, alone.predicted)
    assert len(list(folder.glob("idea.py.*"))) > 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("GAIN = 1", "GAIN = = 1", "idea.py, line 6: SyntaxError"),
        ("GAIN = 1", "GAIN = 1 / 0", "idea.py, line 6: ZeroDivisionError"),
        ("GAIN = 1", "import helper", "idea.py, line 6: .* cannot import the files beside it"),
        ('"idea":', '"lbp":', "idea.py: the descriptor name 'lbp' is taken by texloom"),
        ("@texloom.hookimpl", "", "idea.py offers nothing"),
        ("texloom_descriptors", "texloom_descripters", "idea.py: .*texloom_descripters"),
    ],
)
def test_a_fault_in_the_file_has_both_lines(folder, old, new, message):
    (folder / "idea.py").write_text(IDEA.replace(old, new))
    (folder / "helper.py").touch()
    with pytest.raises(TexloomError, match=f"spec.yaml, line 3: {message}"):
        run_yaml(folder, SPEC)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("idea.py", "ideas.py", "line 3: .*ideas.py: No such file"),
        ("idea.py", "gabor", "line 3: gabor is not a .py file"),
        ("idea.py", "{path: idea.py}", "line 3: write a plugin as the path"),
        ("[idea]", "[{idea: {lag: 1}}]", "line 4: .*did you mean 'lags'"),
    ],
)
def test_a_fault_in_the_spec_has_its_line(folder, old, new, message):
    with pytest.raises(TexloomError, match=message):
        run_yaml(folder, SPEC.replace(old, new))


def test_the_schema_takes_other_names_only_with_plugin_files():
    is_valid = jsonschema.Draft202012Validator(json_schema()).is_valid
    own = {"descriptors": ["idea", {"idea": {"lags": 1}}, {"concat": ["idea", "lbp"]}]}
    assert is_valid({"plugins": ["idea.py"], **own})
    assert not is_valid(own)
    assert not is_valid({"plugins": ["idea"]})
    assert not is_valid({"plugins": "idea.py", "descriptors": {"lbp": {"radios": 1}}})


def test_train_from_does_not_load_the_file_and_says_what_to_do(folder, cli):
    run_yaml(folder, SPEC, output=folder / "results")
    (folder / "idea.py").write_text("open(__file__ + '.ran', 'w').close()")
    done = cli("train", "--from", folder / "results", "-o", folder / "model")
    assert done.returncode == 2
    assert "idea.py" in done.stderr
    assert "pip install" in done.stderr
    assert not (folder / "idea.py.ran").exists()
