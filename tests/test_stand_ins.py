"""Commands that only describe images start without scikit-learn, and behave as if they had it."""

import os
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest
import sklearn.base

import texloom
from texloom import synthetic
from texloom.base import stand_ins
from texloom.features import store
from texloom.plugins import builtin

NAMES = list(builtin.texloom_descriptors())


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    for name in synthetic.CLASSES:
        PIL.Image.fromarray(synthetic.texture(name, 0, 48)).save(tmp_path / f"images/{name}.png")
    return tmp_path


def imported_by(command, folder):
    done = subprocess.run(
        [sys.executable, "-m", "texloom", *command.split()],
        cwd=folder,
        env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-1000:]
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize(
    "command",
    [
        "index images -o new.index",
        "search old.index images/sand.png",
        "map images/sand.png -d lbp -w 7 -o map.tif",
        "show images/sand.png -o seen.png",
    ],
)
def test_a_command_does_without_scikit_learn(command, folder, cli):
    cli("index", folder / "images", "-o", folder / "old.index")
    modules = imported_by(command, folder)
    assert "numpy" in modules
    assert not {"sklearn", "scipy"} & modules


def test_extract_gives_the_rows_of_python_and_shares_its_cache(folder):
    modules = imported_by(f"extract images -d {','.join(NAMES[:-1])} -o table.npz", folder)
    assert not {"sklearn", "scipy"} & modules
    expected = texloom.extract(folder / "images", NAMES[:-1], cache=False).features
    with np.load(folder / "table.npz") as table:
        np.testing.assert_array_equal(table["features"], expected)
    texloom.extract(folder / "images", NAMES[:-1])
    assert len(store.entries()) == 1


def test_python_gets_the_real_base_classes():
    assert isinstance(texloom.descriptor(), sklearn.base.BaseEstimator)
    assert isinstance(texloom.descriptor(), sklearn.base.TransformerMixin)


@pytest.mark.parametrize("name", NAMES)
def test_the_stand_in_has_the_same_parameters(name):
    real = texloom.descriptor(name, n_jobs=2, bands=[0])
    assert stand_ins.BaseEstimator._get_param_names.__func__(type(real)) == real._get_param_names()
    assert repr(stand_ins.clone(real)) == repr(sklearn.base.clone(real))


def test_the_stand_in_agrees_with_scikit_learn_on_nested_estimators():
    def story(*bases):
        class Part(*bases):
            def __init__(self, size=1, inner=None, kept=(1, 2)):
                self.size, self.inner, self.kept = size, inner, kept

        part = Part(inner=Part()).set_params(inner__size=3, size=2, inner=Part(kept=[4]))
        return repr(part), repr(part.get_params()), part.__sklearn_tags__()

    real = story(sklearn.base.TransformerMixin, sklearn.base.BaseEstimator)
    assert story(stand_ins.TransformerMixin, stand_ins.BaseEstimator) == real
