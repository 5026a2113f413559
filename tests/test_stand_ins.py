"""Most commands start without scikit-learn, and behave as if they had it."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest
import sklearn.base

import texloom
from folders import labelled
from texloom import synthetic
from texloom.base import scikit
from texloom.cli import ON_STAND_INS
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


# In this order, in one folder. `serve` is run apart, since it does not end.
SESSION = [
    "train photos --folds 2 -o model",
    "predict model images",
    "evaluate model photos --json",
    "extract images -d lbp,haralick -p lbp.radius=2 -p channels=each --save-calibration c -o a.csv",
    "extract images --calibration c -o b.csv",
    "extract images --objects labels.png -d haralick -o objects.csv",
    "index images --tiles 24 -o ix",
    "index images -d missing -o ix",
    "search ix images/sand.png",
    "inspect detector images -o found",
    "link add ix images/sand.png --url https://example.org/sand",
    "link follow ix images/sand.png",
    "map images/sand.png -d lbp,glcm -w 7 --step 4 -o map.tif",
    "segment images/sand.png --labels labels.png --save-model pixels -o classes.tif",
    "segment pixels images -o classes",
    "segment model scene.png -o scene.tif",
    "show images/sand.png -d lbp -p lbp.radius=2 -o seen.png",
    "run spec.yaml -o results",  # Last, since its report loads the large libraries.
]

SPEC = """
dataset: photos
descriptors: [lbp]
reducers: [none, {pca: {n_components: 2}}]
classifiers: [lda, knn]
protocol: {k_fold: {folds: 2}}
"""

ON_THEM = """
import contextlib, io, json, sys
from texloom.cli import main

for line in json.load(sys.stdin):
    sys.argv = ["texloom", *line.split()]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            main()
        except SystemExit as ended:
            print(json.dumps([ended.code or 0, printed.getvalue()]), file=sys.__stdout__)
    assert line.startswith("run") or not {"sklearn", "scipy.stats"} & sys.modules.keys(), line
"""


def test_every_such_command_gives_the_same_on_them(folder, cli, monkeypatch, tmp_path_factory):
    assert {line.split()[0] for line in SESSION} | {"serve"} == set(ON_STAND_INS)
    PIL.Image.fromarray(np.arange(48 * 48).reshape(48, 48).astype("u2") // 800).save(
        folder / "labels.png"
    )
    labelled(folder / "photos", seeds=range(3))
    (folder / "spec.yaml").write_text(SPEC)
    PIL.Image.fromarray(synthetic.mosaic()[0]).save(folder / "scene.png")
    good = [texloom.synthetic.texture("sand", seed, 48) for seed in range(4)]
    texloom.train_detector(good).save(folder / "detector")
    other = shutil.copytree(folder, tmp_path_factory.mktemp("real") / "copy")
    done = subprocess.run(
        [sys.executable, "-c", ON_THEM],
        input=json.dumps(SESSION),
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    monkeypatch.chdir(other)
    monkeypatch.setenv("TEXLOOM_CACHE", str(other.parent / "cache"))
    for line, outcome in zip(SESSION, done.stdout.splitlines(), strict=True):
        real = cli(*line.split())
        assert real.returncode == (2 if "missing" in line else 0), real.stderr
        assert json.loads(outcome) == [real.returncode, real.stdout], line
    tables = "a.csv", "b.csv", "objects.csv", "results/predictions.csv"
    for name in (*tables, "c", "map.tif", "scene.tif", "seen.png"):
        assert (folder / name).read_bytes() == (other / name).read_bytes(), name


def test_extract_gives_the_rows_of_python_and_shares_its_cache(folder):
    names = [name for name in NAMES if name not in ("concat", "radiomics")]
    modules = imported_by(f"extract images -d {','.join(names)} -o table.npz", folder)
    assert not {"sklearn", "scipy"} & modules
    expected = texloom.extract(folder / "images", names, cache=False).features
    with np.load(folder / "table.npz") as table:
        np.testing.assert_array_equal(table["features"], expected)
    texloom.extract(folder / "images", names)
    assert len(store.entries()) == 1


def test_run_has_its_scores_before_it_loads_the_large_libraries(folder):
    labelled(folder / "photos", seeds=range(3))
    (folder / "spec.yaml").write_text(SPEC)
    program = (
        "import sys, texloom.base.scikit; texloom.base.scikit.use_stand_ins();"
        "texloom.run('spec.yaml', on_scores=lambda _: print(*sys.modules))"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True)
    assert "texloom.classifiers.knn" in modules.split()
    assert not {"sklearn", "scipy.stats", "matplotlib", "joblib"} & set(modules.split())


def test_a_classifier_that_extends_cloning_trains_on_them(folder):
    labelled(folder / "photos", seeds=range(3))
    imported_by("train photos -d lbp -c knn --augment none --folds 2 -o model", folder)
    assert type(texloom.load_model(folder / "model").pipeline.classifier).__name__ == "KNN"


def test_python_gets_the_real_base_classes():
    assert isinstance(texloom.descriptor(), sklearn.base.BaseEstimator)
    assert isinstance(texloom.descriptor(), sklearn.base.TransformerMixin)


@pytest.mark.parametrize("name", NAMES)
def test_the_stand_in_has_the_same_parameters(name):
    real = texloom.descriptor(name, n_jobs=2, bands=[0])
    assert scikit.SmallEstimator._get_param_names.__func__(type(real)) == real._get_param_names()
    assert repr(scikit.small_clone(real)) == repr(sklearn.base.clone(real))


def test_the_stand_in_agrees_with_scikit_learn_on_nested_estimators():
    def story(*bases):
        class Part(*bases):
            def __init__(self, size=1, inner=None, kept=(1, 2)):
                self.size, self.inner, self.kept = size, inner, kept

        part = Part(inner=Part()).set_params(inner__size=3, size=2, inner=Part(kept=[4]))
        return repr(part), repr(part.get_params()), part.__sklearn_tags__()

    real = story(sklearn.base.TransformerMixin, sklearn.base.BaseEstimator)
    assert story(scikit.SmallTransformer, scikit.SmallEstimator) == real


@pytest.mark.parametrize(
    "command", ["extract images -o t.csv", "index images -o i", "map images/sand.png -w 5 -o m.tif"]
)
def test_a_command_with_default_settings_loads_no_library_that_it_does_not_use(folder, command):
    unused = {"pydantic", "PIL", "yaml", "scipy", "importlib.metadata", "rich", "rasterio"}
    assert not unused & imported_by(command, folder)
