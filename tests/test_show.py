import numpy as np
import PIL.Image
import pytest

import texloom
from pictures import texture
from texloom.plugins import builtin


@pytest.fixture
def image(tmp_path):
    PIL.Image.fromarray(texture(64, 70)).save(tmp_path / "in.png")
    return tmp_path / "in.png"


@pytest.mark.parametrize("name", sorted(builtin.texloom_descriptors().keys() - {"radiomics"}))
def test_every_built_in_has_a_picture_of_its_own(name):
    """`radiomics` has none: `show` draws its features."""
    pixels = np.ma.MaskedArray(texture(64, 70), False)
    descriptor = texloom.descriptor(name)
    pixels[:3, :3] = np.ma.masked if descriptor.supports_masks else 0
    titles = [axes.get_title() for axes in texloom.draw(pixels, descriptor).axes]
    assert titles[0] == "image"
    assert set(titles) - {"image", "features", ""}


@pytest.mark.parametrize("name", ["lbp", "multiscale_cn", "ring_cn"])
def test_a_large_picture_is_reduced_and_keeps_its_colours_and_scale(name, monkeypatch):
    def drawn():
        figure = texloom.draw(texture(64, 64), texloom.descriptor(name))
        shown = [image for axes in figure.axes for image in axes.images]
        colors = [image.to_rgba(image.get_array(), bytes=True) for image in shown]
        scales = [axes.get_ylim() for axes in figure.axes if not axes.images]
        return (
            len(colors[0]),
            [np.mean(c[..., :3] * (c[..., 3:] / 255), (0, 1)) for c in colors],
            scales,
        )

    whole = drawn()
    monkeypatch.setattr("texloom.descriptors.drawing._SHOWN_SIDE", 32)
    reduced = drawn()
    assert (whole[0], reduced[0]) == (64, 32)
    np.testing.assert_allclose(reduced[1], whole[1], atol=3)
    assert reduced[2] == whole[2]


def test_show_writes_a_picture_for_a_plugin_that_has_none(cli, image, tmp_path):
    output = tmp_path / "out.png"
    done = cli("show", image, "-d", "gabor", "-p", "wavelengths=3,5", "-o", output)
    assert (done.returncode, done.stderr) == (0, "")
    assert texloom.read_image(output).std() > 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "in.png"], "also an input"),
        (["-o", "out.txt"], "should end in"),
        (["-o", "out.png", "-p", "bands"], "KEY=VALUE"),
        (["-o", "out.png", "-d", "lpb"], "did you mean 'lbp'"),
    ],
)
def test_a_mistake_gets_one_line(cli, image, monkeypatch, arguments, message):
    monkeypatch.chdir(image.parent)
    done = cli("show", "in.png", *arguments)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr
