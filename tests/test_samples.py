import pytest

import texloom


def test_samples_can_be_written_twice(tmp_path, cli):
    assert [cli("samples", tmp_path).returncode for _ in range(2)] == [0, 0]
    assert len(texloom.find_images(tmp_path)) == 48 + 3 + 1


@pytest.mark.parametrize("name", ["scene.png", "photos/oak/1.jpg", "new/bark.png"])
def test_samples_neither_replace_nor_join_a_users_images(tmp_path, cli, name):
    own = tmp_path / name
    own.parent.mkdir(parents=True, exist_ok=True)
    own.write_text("mine")
    done = cli("samples", tmp_path)
    assert done.returncode == 2
    assert str(own) in done.stderr
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [own]
    assert own.read_text() == "mine"


def test_the_scene_is_familiar_to_a_model_of_the_photos_and_marble_is_not(tmp_path):
    texloom.synthetic.write_samples(tmp_path)
    model = texloom.train(tmp_path / "photos", cache=False)
    assert texloom.segment(model, tmp_path / "scene.png").unfamiliar < 0.05
    assert texloom.segment(model, texloom.synthetic.texture("marble", 0, 128)).unfamiliar > 0.5
