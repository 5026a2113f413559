"""Tables of features as people have them."""

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest

import texloom
from texloom import TexloomError
from texloom.datasets.feature_table import read_feature_table


@pytest.mark.parametrize(
    "text",
    [
        "path,f,g\na.png,1234.5,2\nb.png,-0.25,4e3\n",
        "f,site,g,file\n1234.5,north,2,a.png\n-0.25,,4e3,b.png\n",
        ",path,f,g,code,note\n0,a.png,1234.5,2,x,\n1,b.png,-0.25,4e3,y,blurred\n",
        "path;f;g\na.png;1234,5;2\nb.png;-0,25;4,0E+03\n",
        "path;f;g;batch\na.png;1.234,5;2;007\nb.png;-0,25;4.000;008\n",
        'Survey, 2024\npath,f,g\na.png,"1,234.5",2\nb.png,−0.25,"4,000"\n',
        "1234.5\t2\ta.png\n-0.25\t4000\tb.png\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    table = read_feature_table(tmp_path / "t.csv")
    assert (table.names, table.rows.tolist()) == (["a.png", "b.png"], [[1234.5, 2], [-0.25, 4000]])


@pytest.mark.parametrize(
    ("cell", "message"), [("n/a", "line 4, column 2: 'n/a'"), ("2,5", "'2,5' is not a number")]
)
def test_one_odd_cell_is_named_and_does_not_drop_its_column(tmp_path, cell, message):
    (tmp_path / "t.csv").write_text(f"path;f;g\na.png;0.5;1\nb.png;1.5;1\nc.png;{cell};1\n")
    with pytest.raises(TexloomError, match=message):
        read_feature_table(tmp_path / "t.csv")


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_columns_of_labels_and_groups_are_never_features(tmp_path, suffix):
    rng, path = np.random.default_rng(0), tmp_path / f"t{suffix}"
    numbers = np.arange(24)
    columns = {
        "dose": numbers % 3 / 2,
        "f1": rng.random(24),
        "path": [f"{n}.png" for n in numbers],
        "plot": numbers // 3,
        "taxon": numbers % 3 * 7,
        "remark": ["fine"] * 24,
        "f2": rng.random(24),
    }
    write = pyarrow.csv.write_csv if suffix == ".csv" else pyarrow.parquet.write_table
    write(pyarrow.table(columns), path)
    dataset = {"path": path, "labels": f"{path}#dose", "groups": f"{path}#plot"}
    results = texloom.run({"dataset": dataset}, n_jobs=1)
    assert results.results[0].feature_count == 2
    assert any("'taxon'" in note for note in results.datasets[0].notes)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_objects_size_place_and_attributes_are_not_features(tmp_path, suffix):
    (tmp_path / "t.csv").write_text(
        "path,object,grade,pixels,area,unit,centroid_x,centroid_y,position_x,position_y,"
        "intensity_mean,glcm_contrast\n"
        "a.png,1,3,40,10,m,5,6,500,600,7.5,0.25\nb.png,1,4,80,20,m,7,8,700,800,8.5,0.5\n"
    )
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(tmp_path / "t.csv"), tmp_path / "t.parquet")
    table = read_feature_table(tmp_path / f"t.{suffix}")
    assert table.headings == ["intensity_mean", "glcm_contrast"]


def test_an_area_is_a_feature_in_another_table(tmp_path):
    (tmp_path / "t.csv").write_text("path,area,volume\na.png,1.5,2\nb.png,2.5,4\n")
    assert read_feature_table(tmp_path / "t.csv").headings == ["area", "volume"]
