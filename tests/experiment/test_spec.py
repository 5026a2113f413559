import json
from pathlib import Path

import jsonschema
import pytest
import yaml

import toys
from texloom import TexloomError, experiment
from texloom.experiment.spec import read_spec
from texloom.plugins import builtin
from toys import plugin, run_yaml, save_classes  # noqa: F401

pytestmark = pytest.mark.usefixtures("plugin")

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))
START = "dataset: {path: .}\ndescriptors: [steps]\n"


def read(folder, text):
    (folder / "spec.yaml").write_text(text)
    return read_spec(folder / "spec.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + "protocl: k_fold", "line 3: unknown key 'protocl'; did you mean 'protocol'"),
        (START + "protocol: kfold", "line 3: unknown protocol 'kfold'; did you mean 'k_fold'"),
        (START + "protocol:\n  k_fold:\n    fold: 3", "line 5: unknown key 'fold'; did you mean"),
        (START + "protocol:\n  holdout:\n    test: 30", "line 5: test: it should be less than 1"),
        (START + "protocol: {split: {train: .}}", "line 3: 'test' is missing"),
        (START + "protocol: {split: {train: ., test: t.txt}}", "line 3: t.txt is neither"),
        (START + "seed: 1\nseed: 2", "line 4: 'seed' is given twice"),
        (START + "seed: -1", "line 3: seed: it should be greater than or equal to 0"),
        (START + "classifiers:\n  - lda\n  - ldaa", "line 5: unknown classifier 'ldaa'; did you"),
        (START + "classifiers:\n  - lda:\n      rige: 1", "line 5: lda: unknown parameter 'rige'"),
        (START + "classifiers:\n  - lda:\n    ridge: 1", "line 4: .* indented past the name"),
        (START + "classifiers:\n  - lda:\n      ridge: {grid: [1, -1]}", "line 5: lda: ridge=-1"),
        (START + "classifiers: [{lda: {ridge: [1, 2]}}]", "to try several values, write {grid"),
        (START + "classifiers: [{lda: {ridge: {grid: []}}}]", r"write {grid: \[values\]}"),
        (START + "classifiers: [{lda: {ridge: {tune: [1, 1]}}}]", "has a value twice"),
        (START + "classifiers: [{plain_knn: {n_neighbors: 0}}]", "line 3: plain_knn: .*n_neigh"),
        (START + "classifiers: [lda, lda]", "lda is listed twice"),
        (START + "classifiers: []", "line 3: classifiers is empty"),
        (START + "classifiers: lda\nprotocol: retrieval", "line 3: retrieval uses no classifier"),
        ("dataset: .\ndescriptors:\n  - concat:\n    - steps\n    - stps", "line 5: unknown desc"),
        ("dataset:\n  path: .\n  tile: 3", "line 3: unknown key 'tile'; did you mean 'tiles'"),
        ("dataset:\n  path: .\n  tiles: big", "line 3: tiles: it should be a valid integer"),
        ("dataset:\n  path: nowhere", "line 2: .*nowhere: no such folder"),
        ("dataset:\n  path: .\n  labels: '(c'", "line 3: .* not a valid regular expression"),
        ('dataset:\n  path: .\n  labels: "(c\\d+)"', "line 3: .* in single quotes"),
        ("dataset:\n\tpath: .", "line 2: YAML is indented with spaces"),
        ("datasets: [., .]", "two data sets are called"),
        ("seed: 1", "needs a data set"),
        ("", "line 1: expected keys and values"),
        ("dataset: &a [*a]", "nested over 20 deep"),
        pytest.param("- " * 3000, "nested over 20 deep", id="deep"),
        pytest.param("#" * 300_000, "over 256 KiB", id="long"),
        pytest.param(
            "0: &0 x\n" + "".join(f"{i + 1}: &{i + 1} [{f'*{i}, ' * 9}]\n" for i in range(9)),
            "over 100,000 values",
            id="aliases",
        ),
        pytest.param(
            "dataset: .\ndescriptors:\n  - steps:\n"
            + "".join(f"      {p}: {{grid: {[*range(1, 200)]}}}\n" for p in ("lags", "power")),
            "line 3: that makes over 10,000 settings",
            id="grid",
        ),
    ],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(TexloomError, match=message) as caught:
        read(tmp_path, text)
    assert "\n" not in str(caught.value)


def test_the_defaults(tmp_path):
    spec = read(tmp_path, "dataset: .")
    names = [choice.setting.name for choices in spec.choices.values() for choice in choices]
    assert names == [builtin.DEFAULT_DESCRIPTOR, "none", "lda"]
    assert spec.datasets[0].protocol.name == "leave_one_out"


def test_numbers_are_numbers_and_names_stay_as_typed(tmp_path):
    save_classes(tmp_path / "007", ["no", "007", "1.10", "1e3"], each=2)
    results = run_yaml(
        tmp_path,
        """
        dataset: {path: 007, classes: [no, 007, 1.10]}
        descriptors: steps
        classifiers: [{lda: {ridge: 1e-3}}, {plain_knn: {n_neighbors: 1, leaf_size: 1e3}}]
        seed: 1e3
        """,
    )
    assert set(results.datasets[0].labels) == {"no", "007", "1.10"}
    lda, knn = (result.classifier.parameters for result in results.results)
    assert (lda["ridge"], knn["leaf_size"], results.spec["seed"]) == (0.001, 1000, 1000)


def test_grids_are_spelt_out_in_order_even_inside_a_concat(tmp_path):
    spec = read(
        tmp_path,
        "dataset: .\ndescriptors:\n"
        "  - steps: {lags: {grid: [[1], [1, 2]]}, power: {tune: [1, 2]}}\n"
        "  - concat: [centred, {steps: {power: {grid: [1, 0.5]}}}]\n",
    )
    settings = [choice.setting for choice in spec.choices["descriptor"]]
    assert [(setting.label, setting.family, setting.grid) for setting in settings[1:3]] == [
        ("steps(lags=[1,2], power=tune[1,2])", "steps(power=tune[1,2])", {"lags": [1, 2]}),
        ("concat(centred, steps(power=1))", "concat(centred, steps)", {"steps.power": 1}),
    ]
    assert [len(choice.candidates) for choice in spec.choices["descriptor"]] == [2, 2, 1, 1]


def test_data_replaces_one_path_or_holds_several(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    one = read_spec({"dataset": "x", "descriptors": "steps"}, data=tmp_path / "a")
    two = read_spec({"datasets": ["sets/a", "b"], "descriptors": "steps"}, data=tmp_path)
    paths = [Path(dataset.path) for dataset in one.datasets + two.datasets]
    assert paths == [tmp_path / name for name in "aab"]


def test_the_resolved_spec_repeats_the_run(tmp_path):
    save_classes(tmp_path / "set")
    first = run_yaml(
        tmp_path,
        """
        dataset: {path: set, resize: [20, 16], labels: '([a-z]+)_'}
        descriptors: [{concat: [centred, {steps: {power: {grid: [1, 2]}}}]}]
        classifiers: [{lda: {ridge: {tune: [1e-6, 1]}}}]
        protocol: {holdout: {repeats: 2}}
        """,
    )
    (tmp_path / "elsewhere").mkdir()
    toys.measured.clear()
    second = run_yaml(tmp_path / "elsewhere", yaml.safe_dump(first.spec))
    assert not toys.measured
    assert second.spec == first.spec
    for one, other in zip(first.results, second.results, strict=True):
        assert (one.tested.tolist(), one.accuracy) == (other.tested.tolist(), other.accuracy)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_are_valid(example, tmp_path):
    tree = yaml.safe_load(example.read_text(encoding="utf-8"))
    jsonschema.Draft202012Validator(experiment.json_schema()).validate(tree)
    for dataset in tree.get("datasets", ()):
        (tmp_path / Path(dataset["path"]).name).mkdir(exist_ok=True)
    choices = read_spec(example, data=tmp_path).choices
    assert choices.get("descriptor") or choices["filter_bank"]


def test_the_schema_knows_plugins_and_their_limits(cli):
    schema = json.loads(cli("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    is_valid = jsonschema.Draft202012Validator(schema).is_valid
    assert is_valid({"descriptors": [{"steps": {"lags": {"grid": [1, [1, 2]]}}}]})
    assert not is_valid({"descriptors": [{"steps": {"lag": 1}}]})
    assert not is_valid({"descriptors": [{"concat": ["stps"]}]})
    assert not is_valid({"classifiers": [{"lda": {"ridge": {"tune": [-1]}}}]})
    assert not is_valid({"protocol": {"k_fold": {"folds": 1}}})
    assert not is_valid({"dataset": {"path": ".", "tiles": 0}})
