import base64
import io
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import pytest

from made_results import data_of, result_of, run_of, setting
from texloom import TexloomError
from texloom.evaluation.report import thumbnail
from texloom.experiment.report import write_report

NAMES = ["<script>x()</script>", r"$\frac{$ & 50%_#", "_木\x01\udcff"]
FIGURES = ["boxes", "confusion", "dimension", "embedding", "grid-1", "tree"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rng, labels = np.random.default_rng(0), NAMES * 4
    data = data_of(
        labels,
        name="<b>set</b>",
        load=lambda _: rng.integers(256, size=(20, 30), dtype=np.uint8),
        skipped={"torn.png": "it is truncated"},
        duplicates=[["one.png", "copy.png"]],
        notes=["Calibrated once."],
        fingerprint="f00d",
    )
    results = [
        result_of(
            data,
            labels[:right] + NAMES[:1] * (12 - right),
            name=r"\input{x}",
            reducer=setting("pca", n_components=right),
            features=lambda: rng.normal(size=(12, 5)),
        )
        for right in (3, 9)
    ]
    search = data_of("aabb", name="search", protocol="retrieval")
    results += [
        result_of(data, name="broken", error="too <few> rows"),
        result_of(search, [1, 0.5, 0.5, 0.5], classifier=None),
        result_of(data_of("aabb", name="other"), "aabb"),
    ]
    write_report(run_of(*results, title="<i>title"), path := tmp_path_factory.mktemp("report"))
    return path


def test_the_page_says_what_a_reader_needs(folder):
    page = Page(folder / "report.html")
    assert page.text.index("pca(n_components=9)") < page.text.index("pca(n_components=3)")
    for fact in [
        *("83.3%", "62.5%", "Retrieval rate", "McNemar, paired by image", "Holm"),
        *("torn.png: it is truncated", "one.png = copy.png", "too <few> rows", "Calibrated once."),
        *("2 of 12 answers were wrong", "seed: 7", "f00d", "numpy 2.0", "Across data sets"),
    ]:
        assert fact in page.text
    assert page.tags.count("img") == 4


def test_the_page_is_self_contained_and_names_stay_text(folder):
    page = Page(folder / "report.html")
    assert all(link.startswith(("#", "data:image/")) for link in page.links)
    assert not {"script", "link", "few"} & set(page.tags)
    assert all(name in page.text for name in ["<i>title", "<b>set</b>", *NAMES[:2]])


def test_figures_are_svg_files_with_names_as_text(folder):
    files = sorted(folder.glob("figures/1-*"))
    assert [file.name for file in files] == [f"1-{name}.svg" for name in FIGURES]
    for file in files:
        texts = {text.strip() for text in ElementTree.parse(file).getroot().itertext()}
        if file.stem[2:] in ("confusion", "embedding", "tree"):
            assert {*NAMES[:2], "_木"} <= texts


def test_latex_is_escaped_and_its_rows_fit_its_columns(folder):
    latex = (folder / "table.tex").read_text(encoding="utf-8")
    assert r"\textbackslash{}input\{x\} + pca(n\_components=9) + lda & {\bfseries 83.3}" in latex
    tables = re.findall(r"\\begin\{tabular\}\{(r?)p\{.*?\}(r+)\}(.*?)\\end", latex, re.DOTALL)
    assert len(tables) == 4
    for before, after, body in tables:
        rows = [line for line in body.splitlines() if line.endswith(r"\\")]
        assert {row.count(" & ") for row in rows} == {len(before + after)}


def test_a_run_that_failed_leaves_no_figure_of_an_earlier_one(tmp_path):
    def unreadable():
        raise TexloomError("the table has gone")

    data = data_of("ab")
    write_report(run_of(result_of(data, "ab", features=unreadable)), tmp_path)
    assert "the table has gone" in Page(tmp_path / "report.html").text
    (tmp_path / "figures/mine.svg").touch()
    write_report(run_of(result_of(data, error="it broke")), tmp_path)
    assert "it broke" in Page(tmp_path / "report.html").text
    assert [path.name for path in tmp_path.glob("figures/*")] == ["mine.svg"]


def test_one_feature_of_two_images_can_be_drawn(tmp_path):
    write_report(run_of(result_of(data_of("ab"), "ba", features=lambda: np.eye(2, 1))), tmp_path)
    assert (tmp_path / "figures/1-embedding.svg").exists()


@pytest.mark.parametrize("bands", [1, 2, 13])
@pytest.mark.parametrize("kind", [np.uint16, np.float32])
def test_thumbnails_show_deep_images(kind, bands):
    ramp = np.broadcast_to(np.arange(1000, 1300, dtype=kind)[:, None, None], (300, 400, bands))
    url = thumbnail(np.ma.masked_equal(ramp, 1150))
    picture = np.array(PIL.Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))
    assert picture.shape[:2] == (128, 128)
    assert picture[0].max() < 10 < 245 < picture[-1].min()


def test_accuracies_and_retrieval_rates_are_averaged_apart(tmp_path):
    results = [result_of(data_of("aabb", name=name), name) for name in ("aabb", "abba")]
    for name, share in [("first", 0.2), ("second", 0.4)]:
        search = data_of("aabb", name=name, protocol="retrieval")
        results.append(result_of(search, [share, share, 0.6, 0.6], classifier=None))
    write_report(run_of(*results), tmp_path)
    text = " ".join(Page(tmp_path / "report.html").text.split())
    assert "d + lda 100.0 50.0 75.0 Accuracy in per cent" in text
    assert "d 40.0 50.0 45.0 Retrieval rate in per cent" in text
    assert "a20.0 b60.0" in text
    assert (tmp_path / "table.tex").read_text(encoding="utf-8").count("on each data set") == 2
