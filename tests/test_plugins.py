import json
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import texloom
from folders import labelled, records
from pictures import texture
from texloom import ParameterError, TexloomError, persistence
from texloom.plugins import registry


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a module an installed plugin, as pip would."""

    def add(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        record = tmp_path / f"{name}-1.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (record / "entry_points.txt").write_text(f"[texloom]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)
        registry.installed.cache_clear()

    yield add
    registry.installed.cache_clear()


def offering(hook, offer):
    return f"import texloom\n@texloom.hookimpl\ndef texloom_{hook}():\n    return {offer}\n"


def test_the_example_plugin_works_by_name_and_keeps_the_contract():
    gabor = texloom.descriptor("gabor", wavelengths=[4, 8], channels="each")
    texloom.testing.check_descriptor(gabor)
    stripes = np.tile(np.array([0, 128, 255, 128], np.uint8), (32, 8))
    strongest = gabor.fit_transform([stripes]).argmax()
    assert gabor.get_feature_names_out()[strongest] == "gray_w4_d0"


def test_the_example_plugin_works_by_name_in_every_command(tmp_path, cli):
    photos, gabor = labelled(tmp_path / "photos"), ["-d", "gabor", "-p", "wavelengths=3,6"]
    query = photos / "moss" / "moss_0.png"
    for command, output in [("extract", "t.csv"), ("train", "model"), ("index", "index")]:
        assert cli(command, photos, *gabor, "-o", tmp_path / output).returncode == 0
    assert list(records(tmp_path / "t.csv")[0])[1:3] == ["w3_d0", "w3_d1"]
    assert type(texloom.load_model(tmp_path / "model").descriptor).__name__ == "Gabor"
    assert ",moss," in cli("predict", tmp_path / "model", query).stdout.replace("\t", ",")
    assert "moss_1" in cli("search", tmp_path / "index", query).stdout
    assert (
        cli("map", query, *gabor, "-w", 16, "--step", 16, "-o", tmp_path / "m.tif").returncode == 0
    )
    corner = texloom.descriptor("gabor", wavelengths=[3, 6]).describe(
        texloom.read_image(query)[:16, :16]
    )
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "m.tif")[0, 0], np.float32(corner))


def test_a_descriptor_is_tuned_in_a_scikit_learn_pipeline():
    grains = [0.6, 2.0] * 6
    images = [texture(seed=seed, grain=grain) for seed, grain in enumerate(grains)]
    pipeline = make_pipeline(texloom.descriptor("gabor"), texloom.classifier("lda"))
    search = GridSearchCV(pipeline, {"gabor__directions": [1, 2]}, cv=2)
    assert search.fit(images, [str(grain) for grain in grains]).best_score_ == 1


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"direction": 2}, "did you mean 'directions'"),
        ({"directions": 0}, "directions=0: it should be greater than or equal to 1"),
        ({"wavelengths": [3, 3]}, "each once"),
        ({"color_space": "xyz"}, "'rgb', 'hsv', 'lab', 'opponent' or 'none'"),
        ({"value_range": [5, 1]}, "low first"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_parameters_are_refused_at_once(parameters, message):
    with pytest.raises(ParameterError, match=message):
        texloom.descriptor("gabor", **parameters)


def test_parameters_may_be_numpy_values_ranges_or_single_values():
    for wavelengths in (np.array([4]), range(4, 5), 4, "4"):
        descriptor = texloom.descriptor("gabor", wavelengths=wavelengths)
        assert clone(descriptor).wavelengths == [4]


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(TexloomError, match="did you mean 'multilayer_cn'"):
        texloom.descriptor("multilayer")


def test_a_fitted_plugin_is_saved_by_name():
    deep = [texture(seed=seed).astype(np.uint16) * 9 for seed in range(2)]
    fitted = texloom.descriptor("gabor", directions=2).fit(deep)
    loaded = persistence.unpack(
        persistence.from_bytes(persistence.to_bytes(persistence.pack(fitted)), "saved")
    )
    np.testing.assert_array_equal(loaded.transform(deep), fitted.transform(deep))


def test_a_plain_scikit_learn_class_can_be_offered(install):
    install("forest", offering("classifiers", {"forest": "sklearn.ensemble:ExtraTreesClassifier"}))
    assert texloom.classifier("forest", n_estimators=3).n_estimators == 3


def test_broken_plugins_are_listed_and_break_nothing_else(install, cli):
    install("crashes", "import no_such_module")
    install("usurper", offering("descriptors", {"lbp": "probe:Probe", "probe": "probe:Probe"}))
    install("misspelt", offering("descripters", {}))
    install("hollow", offering("descriptors", {"hollow": "json:loads"}))
    listed = json.loads(cli("plugins", "--json").stdout)
    problems = {problem["plugin"]: problem["error"] for problem in listed["problems"]}
    assert "no_such_module" in problems["crashes"]
    assert "'lbp' is taken by texloom" in problems["usurper"]
    assert "texloom_descripters" in problems["misspelt"]
    assert [item["name"] for item in listed["descriptors"] if "error" in item] == ["hollow"]
    assert type(texloom.descriptor("lbp")).__name__ == "LBP"
    assert type(texloom.descriptor("probe")).__name__ == "Probe"
    assert "no_such_module" in cli("plugins").stdout


def test_a_plugin_that_exits_or_cannot_be_validated_spoils_no_listing(install, cli, tmp_path):
    (tmp_path / "quits.py").write_text("raise SystemExit('needs a GPU')")
    (tmp_path / "typo.py").write_text(
        "import texloom\nclass A(texloom.Descriptor):\n  n: 'Int' = 1"
    )
    install("faulty", offering("descriptors", {"quits": "quits:A", "typo": "typo:A"}))
    install("unmarked", "def texloom_descriptors():\n    return {}")
    listed = cli("plugins")
    assert listed.returncode == 0
    for reason in "SystemExit: needs a GPU", "'Int' is not defined", "marked @texloom.hookimpl":
        assert reason in listed.stdout
    assert '"lbp"' in cli("schema").stdout


def test_one_component_is_documented(cli):
    assert "wavelengths: [3, 6, 12]" in cli("plugins", "gabor").stdout
    assert cli("plugins", "gabr").returncode == 2


def test_help_waits_for_no_heavy_library():
    code = "import sys, texloom.cli; print({'numpy', 'sklearn', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_describe_follows_every_change_to_the_descriptor():
    image, gabor = texture(), texloom.descriptor("gabor", wavelengths=[3], directions=1)
    assert [len(gabor.describe(image)) for _ in range(2)] == [1, 1]
    gabor.wavelengths.append(5)
    assert len(gabor.describe(image)) == 2
    assert len(gabor.set_params(directions=2).describe(image)) == 4
    deep = image * np.uint16(9)
    narrow = gabor.fit([deep]).describe(deep)
    assert (gabor.fit([deep, 2 * deep]).describe(deep) < narrow).all()


def test_a_new_parameter_undoes_the_fit():
    gabor = texloom.descriptor("gabor").fit([texture()])
    assert hasattr(gabor.set_params(n_jobs=1), "calibration_")
    assert len(gabor.set_params(channels="each").describe(texture())) == 36
