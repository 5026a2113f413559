"""A plugin's parameters and texloom's own names never get in each other's way."""

import numpy as np
import PIL.Image
import pytest

import texloom
from pictures import texture
from texloom import ParameterError
from texloom.descriptors.capabilities import HasDistance
from texloom.plugins import registry
from texloom.testing import check_descriptor


class Plain(texloom.GrayDescriptor):
    def feature_names(self, layers):
        return ["mean", "spread"]

    def measure(self, image):
        return [image.pixels.mean(), image.pixels.std()]


class Awkward(Plain):
    distance: int = 1
    rows: int = 2
    ready: bool = True
    panels: int = 3
    slide: int = 4
    merged_with: str = ""
    index_columns: int = 5


def test_parameters_with_the_names_of_steps_and_capabilities_work_in_every_job(
    tmp_path, monkeypatch
):
    entry = registry.Entry("descriptor", "awkward", "test", Awkward)
    monkeypatch.setitem(registry.installed().entries["descriptor"], "awkward", entry)
    for seed in range(12):
        (folder := tmp_path / "in" / "ab"[seed % 2]).mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(texture(seed=seed) // (1 + seed % 2)).save(folder / f"{seed}.png")
    assert not isinstance(Awkward(), HasDistance)
    check_descriptor(Awkward())
    model = texloom.train(tmp_path / "in", descriptor="awkward", classifier="knn", folds=2)
    assert model.evaluation.balanced_accuracy == 1
    index = texloom.build_index(tmp_path / "in", tmp_path / "index", "awkward")
    assert index.search(folder / "11.png", 1)[0].path.name == "11.png"
    assert texloom.texture_map(texture(8, 8), "awkward", 3).shape == (8, 8, 2)
    assert [axes.get_title() for axes in texloom.draw(texture(), Awkward()).axes][-1] == "features"


@pytest.mark.parametrize(
    "name",
    ["transform", "measure", "threads", "check", "size_", "a__b", "self", "bands", "channels"],
)
def test_a_reserved_name_is_refused_when_the_class_is_defined(name):
    with pytest.raises(ParameterError, match=f"Mine cannot have a parameter '{name}'"):
        type("Mine", (Plain,), {"__annotations__": {name: int}, name: 1})


def test_an_inherited_parameter_may_get_another_default():
    class Parent(Plain):
        bands: texloom.Several[int] = 1
        pool: object = lambda values: values.max()

    class Child(Parent):
        pool: object = min

    assert (Child().validated().bands, Child().pool) == ([1], min)


class Counted(Plain):
    descriptors: int | list[str] = 2


def test_a_spec_takes_a_parameter_called_descriptors_that_lists_no_members(tmp_path, monkeypatch):
    entry = registry.Entry("descriptor", "counted", "test", Counted)
    monkeypatch.setitem(registry.installed().entries["descriptor"], "counted", entry)
    for seed in range(6):
        (folder := tmp_path / "ab"[seed % 2]).mkdir(exist_ok=True)
        PIL.Image.fromarray(texture(seed=seed) // (1 + seed % 2)).save(folder / f"{seed}.png")
    settings = [{"counted": {"descriptors": value}} for value in (3, ["mean", "spread"])]
    spec = {"dataset": str(tmp_path), "descriptors": settings, "protocol": "leave_one_out"}
    assert [result.error for result in texloom.run(spec, n_jobs=1).results] == [None, None]


class FarFromItself(Plain):
    def distance(self, first, second):
        return -np.abs(first[:, None] - second).sum(axis=2)


class PairedDistance(Plain):
    def distance(self, first, second):
        return np.zeros(len(first))


class ColumnPastTheEnd(Plain):
    index_columns = np.array([2])

    def distance(self, first, second):
        return np.abs(first[:, None] - second).sum(axis=2)


class FourDimensionalPanel(Plain):
    def panels(self, image):
        return {"cube": image.pixels[..., None]}


class SlidesWrongly(Plain):
    def slide(self, image, rows, columns, features):
        return np.zeros((len(rows), len(columns), len(features)), np.float32)


class OtherInPart(Plain):
    def measure_in_part(self, stacks):
        return self.measure_all(stacks) + 1


class MergesIntoAnother(Plain):
    def merged_with(self, other):
        return texloom.descriptor("lbp")


@pytest.mark.parametrize(
    ("kind", "breach"),
    [
        (FarFromItself, "distance: a row is nearer to another"),
        (PairedDistance, "distance: 2 rows and 3 give shape"),
        (ColumnPastTheEnd, "index_columns: one is not"),
        (FourDimensionalPanel, "panels: 'cube'"),
        (SlidesWrongly, "slide: a window's features"),
        (OtherInPart, "measure_in_part: an image that is large"),
        (MergesIntoAnother, "merged_with: the merged setting lacks"),
    ],
)
def test_the_check_tries_each_capability(kind, breach):
    with pytest.raises(AssertionError, match=breach):
        check_descriptor(kind())


def test_the_check_tries_members(monkeypatch):
    joined = texloom.descriptor("concat", descriptors=["lbp", "color_stats"])
    measure_all = type(joined).measure_all
    monkeypatch.setattr(type(joined), "measure_all", lambda *own: measure_all(*own)[:, ::-1])
    with pytest.raises(AssertionError, match="members_: its row is not"):
        check_descriptor(joined)
