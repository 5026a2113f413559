"""Results show themselves in a notebook."""

import base64
import io
import re
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import texloom
from texloom._utils import notebook
from texloom.inspection import Inspection
from texloom.segmentation import Segmentation


@pytest.fixture
def _samples(drawn_samples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(drawn_samples, tmp_path / "samples"))


def test_a_table_is_cut_short_and_keeps_text_as_text():
    html = notebook.table(["<b>"], ([f"<script>{n}"] for n in range(1000)), "<i>")
    assert set(re.findall(r"<(\w+)", html)) == {"table", "caption", "tr", "th", "td"}
    assert html.count("<td>") == notebook.MOST_ROWS + 1
    assert "<td>…</td>" in html
    assert "<script>" not in notebook.gallery([(None, "<script>")])


@pytest.mark.usefixtures("_samples")
def test_results_are_ranked():
    html = texloom.run({"dataset": "photos", "descriptors": ["color_stats", "lbp"]})._repr_html_()
    assert html.index("lbp + lda") < html.index("color_stats + lda")


@pytest.mark.usefixtures("_samples")
def test_matches_are_pictures_while_their_files_last():
    matches = texloom.build_index("new", "new.index", "lbp", tiles=32).search("new/bark.png", k=12)
    assert matches._repr_html_().count("<img") == 12
    Path("new/sand.png").unlink()
    assert matches._repr_html_().count("<img") == 8
    assert matches._repr_html_().count("sand.png") == 4


def pictures(html):
    encoded = re.findall(r'base64,([^"]+)', html)
    return [np.asarray(PIL.Image.open(io.BytesIO(base64.b64decode(one))), int) for one in encoded]


@pytest.mark.usefixtures("_samples")
def test_predictions_are_a_table_and_one_ranks_its_classes():
    model = texloom.train("photos", descriptor="lbp", augment="none", folds=2)
    found = model.predict(texloom.find_images("new"))
    assert found._repr_html_().count("<tr>") == 4
    assert re.findall(r"<tr><td>(\w+)", found[2]._repr_html_())[0] == "sand"


@pytest.mark.usefixtures("_samples")
def test_a_table_shows_its_first_features_unless_it_went_to_a_file():
    html = texloom.extract("new", "haralick")._repr_html_()
    assert "3 rows × 13 features" in html
    assert (html.count("<th>"), html.count("<tr>")) == (9, 4)
    assert texloom.extract("new", "haralick", output="new.csv")._repr_html_() is None


def test_a_segmentation_has_the_colours_of_its_legend():
    codes = np.repeat([[0, 1, 1, 1, -1]] * 40, 200, axis=1)
    confidence = np.where(codes < 0, np.nan, 0.5)
    html = Segmentation(np.array(["<b>", "oak"]), codes, confidence)._repr_html_()
    classes, _, first, second = pictures(html)
    expected = [first[0, 0], second[0, 0], [255] * 3]
    assert np.abs(classes[4, [30, 160, 310]] - expected).max() < 6
    assert "&lt;b&gt;: 25.0%" in html


def test_an_inspection_keeps_a_small_defect_of_a_large_image():
    heat = np.zeros((64, 4096), np.float32)
    heat[9:11, 801:803] = 4
    html = Inspection(4.0, 2.0, heat, conditions=None)._repr_html_()
    (picture,) = pictures(html)
    assert np.unravel_index(np.abs(picture - 96).sum(axis=2).argmax(), (8, 512)) == (1, 100)
    assert "defective: score 4.00" in html
    assert "<td>801</td><td>9</td>" in html
