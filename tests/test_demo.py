import json

import pytest


@pytest.mark.slow
def test_texture_separates_what_colour_cannot(cli, tmp_path):
    done = cli("demo", "-o", tmp_path)
    assert done.returncode == 0
    assert "synthetic" in done.stderr
    results = json.loads((tmp_path / "results.json").read_text())["results"]
    accuracy = {result["descriptor"]: result["accuracy"] for result in results}
    assert accuracy["color_stats"] < 0.25
    assert accuracy["multilayer_cn"] > 0.95


@pytest.mark.parametrize("name", ["demo.yaml", "images"])
def test_a_users_files_are_left_alone(cli, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert cli("demo", "-o", tmp_path).returncode == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
