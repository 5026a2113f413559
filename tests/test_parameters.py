"""``-p`` and the options that are short for it mean the same in every command."""

import numpy as np
import PIL.Image
import pytest

import texloom
from pictures import texture
from texloom.plugins.registry import installed


@pytest.fixture
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    strokes = np.zeros((48, 48), np.uint8)
    strokes[:, 8], strokes[:, 40] = 1, 2
    for folder in ("in", "strokes"):
        (tmp_path / folder).mkdir()
    for seed in range(6):
        PIL.Image.fromarray(texture(48, 48, seed=seed)).save(f"in/{seed}.png")
    PIL.Image.fromarray(strokes).save("strokes/0.png")


@pytest.mark.parametrize("mode", [["--good-only"], ["--strokes", "strokes"]])
def test_a_filter_bank_is_named_and_set_as_a_descriptor_is(scene, cli, mode):
    options = "--bank", "gaussian", "-p", "gaussian.scales=2", "--nodata", "-1"
    done = cli("train", "in", *mode, *options, "-j", "1", "-o", "m")
    assert done.returncode == 0, done.stderr
    bank = texloom.load_model("m").bank
    assert (bank.scales, bank.nodata) == (2, -1)


def test_segment_takes_a_key_that_starts_with_its_kind(scene, cli):
    options = "--labels", "strokes/0.png", "-p", "filter_bank.bands=0", "--save-model", "m"
    done = cli("segment", "in/0.png", *options, "-j", "1", "-o", "out.tif")
    assert done.returncode == 0, done.stderr
    assert texloom.load_model("m").bank.bands == [0]
    assert (
        "are for learning" in cli("segment", "m", "in/0.png", "--nodata", "0", "-o", "out").stderr
    )


def test_a_bank_is_refused_for_a_classifier_of_images(scene, cli):
    assert "--good-only or --strokes" in cli("train", "in", "--bank", "gaussian", "-o", "m").stderr


@pytest.mark.parametrize(
    "entry",
    [e for named in installed().entries.values() for e in named.values() if e.plugin == "texloom"],
    ids=lambda entry: entry.name,
)
def test_the_defaults_that_go_unchecked_are_what_pydantic_would_make_of_them(entry):
    component = entry.load()()
    for name, adapter in component.parameter_types().items():
        given = getattr(component, name)
        checked = adapter.validate_python(list(given) if isinstance(given, tuple) else given)
        assert repr(getattr(component.validated(), name)) == repr(checked), name


def test_a_plugins_defaults_are_converted():
    class Plugin(texloom.Component):
        sizes: texloom.Several[float] = 3

    assert repr(Plugin().validated().sizes) == "[3.0]"
