import json

import numpy as np
import PIL.Image
import pytest
from scipy.spatial.distance import cdist

import texloom
from folders import CLASSES, labelled, save
from texloom import synthetic
from texloom.images.boxes import tiles_of
from texloom.images.pixels import resized
from texloom.search import Box, build_index, neighbours, open_index
from texloom.search.database import transaction


def fresh(name, side=48):
    return synthetic.texture(name, 99, side)


def mosaic():
    return np.hstack([fresh(name) for name in CLASSES])


@pytest.mark.parametrize("descriptor", [None, "edge_region", "haralick", ["lbp", "color_stats"]])
def test_an_image_finds_itself_at_no_distance(images, tmp_path, descriptor):
    index = build_index(images, tmp_path / "index", descriptor)
    matches = index.search(images / "moss" / "moss_2.png", 100)
    assert (matches[0].path, matches[0].box) == (images / "moss" / "moss_2.png", None)
    assert matches[0].distance < 1e-12 < matches[1].distance
    assert [m.distance for m in matches] == sorted(m.distance for m in matches)
    assert len({m.path for m in matches}) == len(matches) == 12


def test_a_new_image_or_a_rectangle_finds_its_class(index):
    for place, name in enumerate(CLASSES):
        matches = index.search(fresh(name), 3)
        assert {match.path.parent.name for match in matches} == {name}
        assert index.search(mosaic(), 3, box=(48 * place, 0, 48, 48)) == matches


@pytest.mark.parametrize("count", [1, 2])
def test_a_metric_from_one_or_two_images_still_orders_later_ones(images, tmp_path, count):
    build_index(texloom.find_images(images)[:count], tmp_path / "index")
    index = build_index(images, tmp_path / "index")
    assert "--refit" in index.changes.notes[0]
    assert [index.search(fresh(name), 1)[0].path.parent.name for name in CLASSES] == list(CLASSES)


def test_flat_and_tiny_images_give_finite_distances(tmp_path):
    flat = save(tmp_path / "flat.png", np.full((4, 4), 9, np.uint8))
    index = build_index(flat, tmp_path / "index")
    assert index.search(flat)[0].distance == 0 < index.search(fresh("sand"))[0].distance < 2


def test_a_grey_index_is_searched_by_the_grey_of_a_colour_query(tmp_path):
    for name in CLASSES:
        save(tmp_path / f"{name}.png", np.array(PIL.Image.fromarray(fresh(name)).convert("L")))
    (match,) = build_index(tmp_path, tmp_path / "index").search(fresh("moss"), 1)
    assert match.path.name == "moss.png"
    assert match.distance < 1e-3


def test_tiles_say_where_and_leave_out_what_is_masked(tmp_path):
    alpha = np.full((48, 144, 1), 255, np.uint8)
    alpha[:, :40] = 0
    save(tmp_path / "a.png", np.dstack([mosaic(), alpha]))
    save(tmp_path / "small.png", fresh("bark", 20))
    index = build_index(tmp_path, tmp_path / "index", tiles=48)
    matches = index.search(fresh("sand"))
    assert (matches[0].path.name, matches[0].box) == ("a.png", (96, 0, 48, 48))
    assert matches[0].distance < 1e-12
    assert {match.box for match in matches[1:]} == {(48, 0, 48, 48), (0, 0, 20, 20)}
    names = [match.path.name for match in index.search(fresh("sand"), distinct=True)]
    assert names == ["a.png", "small.png"]


def test_a_wide_margin_gets_tiles_and_a_narrow_one_does_not():
    assert tiles_of((70, 80), 64, "shift") == [Box(0, 0, 64, 64), Box(16, 0, 64, 64)]


def test_edge_region_is_ranked_by_its_own_distance_after_the_papers_first_stage(tmp_path):
    folder = labelled(tmp_path / "images", synthetic.CLASSES, range(12), 16)
    index, files = build_index(folder, tmp_path / "i", "edge_region"), texloom.find_images(folder)
    descriptor, differ = index.descriptor, 0
    rows = descriptor.transform(files)
    for name in synthetic.CLASSES:
        row = descriptor.transform([fresh(name, 16)])
        distances = descriptor.distance(row, rows)[0]
        forty = cdist(row[:, :10], rows[:, :10])[0].argsort()[:40]
        expected = {"exact": distances.argsort(), "two-stage": forty[distances[forty].argsort()]}
        for method, order in expected.items():
            matches = index.search(fresh(name, 16), method=method)
            assert [match.path for match in matches] == [files[place] for place in order[:15]]
            np.testing.assert_allclose([m.distance for m in matches], distances[order[:15]], 1e-4)
        differ += (expected["exact"][:15] != expected["two-stage"][:15]).any()
    assert differ


def test_a_large_index_is_searched_by_cells_that_are_never_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 100)
    folder = labelled(tmp_path / "images", synthetic.CLASSES, [0], 128)
    index = build_index(folder, tmp_path / "index", "lbp", tiles=16)
    queries = [fresh(name, 16) for name in synthetic.CLASSES]
    exact = [set(index.search(query, method="exact")) for query in queries]
    assert len(index.search(queries[0], 10_000)) == 512
    monkeypatch.delattr(neighbours.Neighbours, "_scan")
    assert sum(len(e & set(index.search(q))) for q, e in zip(queries, exact, strict=True)) >= 114

    (folder / "sand" / "sand_0.png").unlink()
    added = save(folder / "added.png", queries[0])
    with monkeypatch.context() as killed:
        killed.setattr("texloom.search.building._prepare_first_stage", lambda *_: None)
        build_index(folder, index.path)
    for unsorted in (1, 0):
        with transaction(index.path) as database:
            assert database.count("items WHERE cell IS NULL") == unsorted
        matches = index.search(queries[0])
        assert matches[0].path == added
        assert all(match.path.exists() for match in matches)
        build_index(folder, index.path)


def test_the_command_prints_a_line_a_query_and_names_a_bad_one(cli, index, images, tmp_path):
    good, bad = images / "sand" / "sand_0.png", tmp_path / "bad.png"
    bad.write_bytes(b"no")
    done = cli("search", index.path, good, bad, "-k", 2, "--json")
    assert (done.returncode, "bad.png" in done.stderr) == (1, True)
    matches = [{"path": str(m.path), "distance": m.distance} for m in index.search(good, 2)]
    assert json.loads(done.stdout) == {"query": str(good), "matches": matches}
    assert cli("search", index.path, good, "--box", "0,0,30,30").stdout.count("\n") == 13


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--box", "40,0,9,9"], "48 × 48"),
        (["--box", "1,2,3"], "x,y,width,height"),
        (["--box", "-1,0,9,9"], "x,y,width,height"),
        (["--box", "0,0,2,2"], "at least"),
        (["-k", "0"], "1 to 10,000"),
    ],
)
def test_a_bad_query_gets_a_message(cli, index, images, options, message):
    done = cli("search", index.path, images / "sand" / "sand_0.png", *options)
    assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.slow
def test_the_brodatz_protocol(data, tmp_path):
    """Half of each plate's tiles are indexed, as one strip, and the other half are queries."""
    rng, queries = np.random.default_rng(0), []
    for file in texloom.find_images(data / "brodatz"):
        plate = resized(texloom.read_image(file), (512, 512))
        tiles = rng.permutation([box.cut(plate) for box in tiles_of((512, 512), 128, "shift")])
        save(tmp_path / f"{file.stem}.bmp", np.hstack(tiles[:8]))
        queries += [(file.stem, tile) for tile in tiles[8:]]

    def rate(name, **options):
        index = open_index(tmp_path / name)
        found = (m.path.stem == own for own, tile in queries for m in index.search(tile, **options))
        return sum(found) / (8 * len(queries))

    for name in ("edge_region", "ring_cn"):
        build_index(tmp_path, tmp_path / name, name, tiles=128)
    assert rate("edge_region") == pytest.approx(0.83, abs=0.015)
    assert rate("edge_region", method="two-stage") == pytest.approx(0.805, abs=0.015)
    assert rate("ring_cn") > 0.93
