"""The published figures, or cheap versions of them, on the public sets."""

from pathlib import Path

import pytest
import yaml

from texloom import experiment

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name):
    return yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text(encoding="utf-8"))


def test_edge_regions_retrieve_83_per_cent_of_brodatz(data):
    spec = example("brodatz_retrieval") | {"descriptors": "edge_region"}
    (result,) = experiment.run(spec, data=data / "brodatz").results
    assert len(result.data.names) == 112 * 16
    assert result.retrieval_rate == pytest.approx(0.83, abs=0.01)


@pytest.mark.slow
def test_table_3_on_outex_at_radii_1_to_4(data):
    spec = example("multilayer_networks")
    spec["datasets"] = spec["datasets"][1:]
    spec["descriptors"][0]["multilayer_cn"]["radii"] = [1, 2, 3, 4]
    accuracies = [r.accuracy for r in experiment.run(spec, data=data / "outex13").results]
    assert accuracies == pytest.approx([0.869, 0.936, 0.947, 0.938, 0.943], abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("vistex", 0.998), ("outex13", 0.954)])
def test_the_default_multilayer_network_matches_the_papers_best(data, name, least):
    dataset = {"path": data / name, "labels": r"(c\d+)_"}
    (result,) = experiment.run({"dataset": dataset, "descriptors": "multilayer_cn"}).results
    assert result.accuracy >= least


def test_every_reducer_keeps_vistex_apart_in_ten_dimensions(data):
    spec = example("dimensionality") | {"classifiers": "knn"}
    results = experiment.run(spec, data=data / "vistex", n_jobs=1).results
    best = {r.reducer.name: r.accuracy for r in results if r.grid["reducer.n_components"] == 10}
    assert len(best) == 4
    assert min(best.values()) > 0.9
