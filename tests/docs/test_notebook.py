"""Results show themselves in a notebook."""

import re
from pathlib import Path

import pytest

import texloom
from texloom._utils import notebook


@pytest.fixture
def _samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texloom.synthetic.write_samples()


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
