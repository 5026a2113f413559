import numpy as np
import PIL.Image
import pyarrow.csv
import pyarrow.parquet
import pytest

from pictures import texture
from texloom import TexloomError
from texloom.datasets import load_dataset, samples
from texloom.datasets.feature_table import read_feature_table
from texloom.images.pixels import picture_digests, resized
from toys import Steps, save, save_classes


@pytest.fixture
def root(tmp_path):
    return save_classes(tmp_path / "set", ("a", "b"), each=3)


def together(dataset):
    sets = [np.array(dataset.names)[dataset.groups == g].tolist() for g in set(dataset.groups)]
    return sorted(names for names in sets if len(names) > 1)


def test_what_cannot_be_used_is_named_and_the_rest_is_kept(root):
    (root / "a" / "empty.png").touch()
    (root / "a" / "notes.txt").touch()
    save(root / "stray.png", texture())
    save(root / "c" / "only.png", texture())
    errors = []
    dataset = load_dataset(root, on_error=errors.append)
    assert [error.image for error in errors] == ["stray.png", "a/empty.png"] == [*dataset.skipped]
    assert dataset.labels.tolist() == list("aaabbbc")
    assert "never predicted right: c." in dataset.notes[0]


def test_a_label_without_a_file_and_a_file_without_a_label(root):
    (root / "l.csv").write_text("f,label\na_0,x\na_1,x\ngone.png,x\nb_0,y\nb_1,y\nb_2,\n")
    dataset = load_dataset(root, labels=root / "l.csv")
    assert len(dataset) == 4
    assert list(dataset.skipped) == ["gone.png", "a/a_2.png", "b/b_2.png"]
    assert "line 4" in dataset.skipped["gone.png"]


def test_copies_in_any_format_are_held_together_and_join_given_groups(root):
    gray = texture(bands=None)
    save(root / "a" / "a_7.png", gray)
    save(root / "a" / "a_8.bmp", np.dstack([gray] * 3))
    save(root / "b" / "b_0.tif", gray.astype(np.uint16) * 257)
    copies = ["a/a_7.png", "a/a_8.bmp", "b/b_0.tif"]
    dataset = load_dataset(root)
    assert dataset.duplicates == together(dataset) == [copies]
    assert "different labels" in dataset.notes[1]
    assert together(load_dataset(root, groups=r"\w_\d")) == [[*copies[:2], "b/b_0.png", copies[2]]]


def test_tiles_stay_with_their_source_wherever_a_class_has_several(root):
    for name in ("one", "its copy"):
        save(root / "lone" / f"{name}.png", texture(24, 24, seed=9))
    dataset = load_dataset(root, tiles=12)
    sizes = {c: set(np.bincount(dataset.groups)[dataset.groups[dataset.labels == c]]) for c in "ab"}
    assert sizes == {"a": {4}, "b": {4}}
    assert len(set(dataset.groups[dataset.labels == "lone"])) == 4
    assert np.array_equal(dataset.load(1), texture(24, 24, seed=0, grain=0.4)[:12, 12:])
    assert dataset.names[1] == "a/a_0.png#x12y0"


def test_blank_tiles_do_not_chain_their_sources(tmp_path):
    for i in range(4):
        picture = texture(16, 16, seed=i)
        picture[:8, :8] = 255
        save(tmp_path / "ab"[i % 2] / f"{i}.png", picture)
    assert len(set(load_dataset(tmp_path, tiles=8).groups)) == 4


@pytest.mark.parametrize("tiles", [None, 12])
def test_a_set_too_large_for_memory_gives_the_same(root, monkeypatch, tiles):
    held = load_dataset(root, tiles=tiles, resize=36)
    monkeypatch.setattr(samples, "_MEMORY", 0)
    streamed = load_dataset(root, tiles=tiles, resize=36)
    assert all(callable(sample.source) for sample in streamed.samples)
    assert np.array_equal(*(Steps().transform(dataset.images()) for dataset in (held, streamed)))


def test_the_fingerprint_follows_pixels_and_labels_but_not_the_place(root):
    first = load_dataset(root).fingerprint
    root = root.rename(root.with_name("moved"))
    assert load_dataset(root).fingerprint == first
    assert load_dataset(root, labels=r"\d").fingerprint != first
    save(root / "a" / "a_0.png", texture(seed=5))
    assert load_dataset(root).fingerprint != first


def test_masks(root):
    half = np.zeros((24, 24), np.uint8)
    half[:, 10:] = 1
    masks = {"a_0.png": half, "a_1_mask.bmp": half, "b_0.png": half, "b_1.png": 0 * half}
    for name, mask in {**masks, "b_2.png": half[1:]}.items():
        save(root / "masks" / name, mask)
    dataset = load_dataset(root, masks=root / "masks")
    assert dataset.names == ["a/a_0.png", "a/a_1.png", "b/b_0.png"]
    assert np.array_equal(dataset.load(1).mask[..., 2], half == 0)
    assert [reason.split()[-1] for reason in dataset.skipped.values()][1:] == ["measure", "23"]
    tiled = load_dataset(root, masks=root / "masks", tiles=12)
    assert {name.partition("#")[2] for name in tiled.names} == {"x12y0", "x12y12"}


def test_resizing_is_pillows_bicubic_at_any_depth():
    picture = texture(30, 45)
    right = np.asarray(PIL.Image.fromarray(picture).resize((30, 20), PIL.Image.BICUBIC))
    assert np.array_equal(resized(picture, 20), right)
    assert np.array_equal(resized(picture.astype(np.uint16) * 257, 20), right * np.uint16(257))
    assert np.allclose(resized(picture / 255, (30, 20)), right / 255)
    deep = resized(picture.astype(np.int16) * 9 - 1000, 20)
    assert np.abs((deep + 1000) / 9 - right).mean() < 0.5


def test_masked_values_do_not_reach_a_resized_image():
    one, other = texture(seed=1), texture(seed=1)
    other[10:20, 10:20] = 255
    mask = np.zeros(one.shape, bool)
    mask[10:20, 10:20] = True
    first, second = (resized(np.ma.masked_array(image, mask), 25) for image in (one, other))
    assert np.array_equal(first.data, second.data)
    assert np.array_equal(first.compressed(), resized(one, 25)[~first.mask])


def test_classes_choose_a_part(root):
    save_classes(root, ["c"], each=2)
    assert set(load_dataset(root, classes=["a", "c"]).labels) == {"a", "c"}
    with pytest.raises(TexloomError, match="unknown class 'd'"):
        load_dataset(root, classes=["a", "d"])


def test_feature_tables(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("path;f;label;g\nset\\b.png;1;0;2e1\nset\\a.png;3;1;4\n")
    assert read_feature_table(path).rows_for(["a.png", "b.png"]).tolist() == [[3, 4], [1, 20]]
    with pytest.raises(TexloomError, match=r"no row for c\.png"):
        read_feature_table(path).rows_for(["a.png", "c.png"])
    np.savez(tmp_path / "t.npz", paths=["a.png"], features=[[1, 2]])
    assert read_feature_table(tmp_path / "t.npz").rows.tolist() == [[1, 2]]
    for cell, message in [("1,500", "line 2, column 2: '1,500'"), ("nan", "a.png is not finite")]:
        path.write_text(f"path;f\na.png;{cell}\n")
        with pytest.raises(TexloomError, match=message):
            read_feature_table(path)


@pytest.mark.parametrize("kind", ["grey", "colour", "deep", "masked", "framed"])
def test_a_picture_is_alike_in_all_eight_orientations(kind):
    def picture(seed):
        colour = np.random.default_rng(seed).integers(256, size=(5, 7, 3), dtype=np.uint8)
        return {
            "grey": colour[..., 0],
            "colour": colour,
            "deep": colour * np.float32(3.3),
            "masked": np.ma.MaskedArray(colour, np.dstack([colour[..., 0] < 50] * 3)),
            "framed": np.pad(colour[..., 0], 1),
        }[kind]

    one = picture(0)
    turned = [picture_digests(np.rot90(side, k)) for side in (one, one[::-1]) for k in range(4)]
    exact, likeness = map(set, zip(*turned, strict=True))
    assert (len(exact), len(likeness)) == (8, 1)
    assert picture_digests(picture(1))[1] not in likeness


def test_mirrored_copies_and_their_tiles_are_held_together(root):
    save(root / "a" / "mirror.png", np.fliplr(PIL.Image.open(root / "a" / "a_0.png")))
    assert together(load_dataset(root)) == [["a/a_0.png", "a/mirror.png"]]
    tiled = load_dataset(root, tiles=7)
    assert len(set(tiled.groups)) == 6


def test_labels_that_are_spelt_almost_alike_are_pointed_out(root):
    spellings = ["moss", "moss.", "\uff4doss", "1.5", "15", "-15"]
    files = sorted(path.name for path in root.rglob("*.png"))
    labels = {label: [name] for label, name in zip(spellings, files, strict=True)}
    (note,) = [note for note in load_dataset(root, labels=labels).notes if "spelt" in note]
    assert "apart: 'moss' and 'moss.' and '\uff4doss'." in note


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_table_s_own_labels_and_groups_are_used_and_are_no_features(tmp_path, suffix):
    frame = pyarrow.table(
        {
            "path": ["1.png", "2.png", "3.png", "4.png"],
            "ID": [1, 2, 3, 4],
            "Label": list("aabb"),
            "class_id": [0, 0, 1, 1],
            "patient": [7, 7, 8, 9],
            "y_mean": [0.5, 0.25, 2, 1],
        }
    )
    path = tmp_path / f"table{suffix}"
    (pyarrow.csv.write_csv if suffix == ".csv" else pyarrow.parquet.write_table)(frame, path)
    assert read_feature_table(path).rows.tolist() == [[0.5], [0.25], [2], [1]]
    dataset = load_dataset(path)
    assert (dataset.labels.tolist(), together(dataset)) == (list("aabb"), [["1.png", "2.png"]])
