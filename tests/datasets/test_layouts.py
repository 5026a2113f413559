"""What folders and names say of a data set: its split, classes and groups, and what is no image."""

import os
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import texloom
from folders import labelled, records, save
from pictures import texture
from texloom.datasets import load_dataset
from texloom.maps import write_map


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lay_out(names):
    for seed, name in enumerate(names.split() if isinstance(names, str) else names):
        save(Path("p", f"{name}.png"), texture(24, 24, seed=seed))
    return "p"


def grouped(dataset):
    names = np.array([name.removesuffix(".png") for name in dataset.names])
    sets = (names[dataset.groups == group] for group in set(dataset.groups))
    return sorted(" ".join(same) for same in sets if len(same) > 1)


@pytest.mark.parametrize(
    "pattern", ["{side}/{label}/0", "{label}/{side}/0", "set/{side}/{label}/images/0"]
)
@pytest.mark.parametrize("sides", ["train val test", "Training valid test_set"])
def test_folders_give_a_split(pattern, sides):
    names = {
        pattern.format(side=side, label=label) + ".png": (meant, label)
        for side, meant in zip(sides.split(), ("train", "val", "test"), strict=True)
        for label in "ab"
    }
    dataset = load_dataset(lay_out(name[:-4] for name in names))
    assert (
        dict(zip(dataset.names, zip(dataset.split, dataset.labels, strict=True), strict=True))
        == names
    )
    assert list(map(len, dataset.given_split())) == [2, 4]


def test_a_train_may_be_a_class_and_test_images_may_lack_labels():
    assert load_dataset(lay_out("car/0 train/0 test/0")).split is None
    dataset = load_dataset(Path(lay_out("q/train/a/0 q/train/b/0 q/test/0"), "q"))
    assert (dataset.split, list(dataset.skipped)) == (None, ["test/0.png"])


def test_an_experiment_keeps_the_split_unless_it_names_a_protocol():
    labelled(Path("p/train"), seeds=range(4))
    labelled(Path("p/test"), seeds=range(3, 6))
    spec = {"dataset": "p", "descriptors": "lbp"}
    results = texloom.run(spec, n_jobs=1)
    (fold,), (data,) = results.results[0].folds, results.datasets
    assert {data.names[place].partition("/")[0] for place in fold.test} == {"test"}
    assert "split" in results.spec["datasets"][0]["protocol"]
    assert any("Not trained on" in note and "train/moss/moss_3" in note for note in data.notes)
    pooled = texloom.run({**spec, "protocol": "leave_one_out"}, n_jobs=1)
    assert len(pooled.results[0].predicted) == 21


def test_two_levels_need_to_be_explained(cli):
    lay_out("oak/x/0 oak/x/1 oak/y/0 ash/x/0 ash/z/0 ash/z/old/1")
    refused = cli("train", "p", "-o", "m")
    assert refused.returncode == 2
    assert "'ash' (--folders class/group) or 'x' (--folders group/class)" in refused.stderr
    dataset = load_dataset("p", folders="class/group")
    assert set(dataset.labels) == {"ash", "oak"}
    assert grouped(dataset) == ["ash/x/0 oak/x/0 oak/x/1", "ash/z/0 ash/z/old/1"]
    Path("p/ash/z/old/1.png").unlink()
    dataset = load_dataset("p", folders="group/class")
    assert (set(dataset.labels), len(set(dataset.groups))) == ({"x", "y", "z"}, 2)
    assert set(load_dataset("p", labels="folder").labels) == {"x", "y", "z"}


@pytest.mark.parametrize("frames", [[12] * 6, [200, 1, 1, 1, 1, 1]])
def test_any_number_of_frames_of_a_scene_are_one_group(frames):
    rng = np.random.default_rng(0)
    for scene, count in enumerate(frames):
        pixels = texture(32, 32, None, seed=scene, grain=1.5) // 2
        for frame in range(count):
            noise = rng.integers(0, 5, pixels.shape, np.uint8)
            save(Path(f"p/{'ab'[scene % 2]}/{scene}_{frame}.png"), pixels + noise)
    dataset = load_dataset("p")
    assert sorted(np.bincount(dataset.groups)) == sorted(frames)
    assert any("look like copies" in note for note in dataset.notes)


@pytest.mark.parametrize(
    ("suffixes", "are_crops"),
    [
        (("_crop0", "_crop1"), True),
        (("", "-Tile-2-4"), True),
        (("_patch_x0_y128", "_patch_x64_y0"), True),
        (("_crop_a", "_crop_b"), True),
        (("_0", "_1"), False),
        (("_textile_1", "_textile_2"), False),
    ],
)
def test_crops_of_one_image_are_one_group(suffixes, are_crops):
    names = [f"{label}/photo{n}{end}" for label in "ab" for n in (1, 2) for end in suffixes]
    assert len(set(load_dataset(lay_out(names)).groups)) == (4 if are_crops else 8)
    listed = texloom.train(
        [f"p/{n}.png" for n in names], [n[0] for n in names], descriptor="lbp", augment="none"
    )
    assert listed.evaluation.groups == (4 if are_crops else 8)


def test_crops_join_across_classes_but_leave_each_class_two_groups():
    dataset = load_dataset(lay_out("a/x_crop1 b/x_crop2 a/y b/z c/floor_tile_1 c/floor_tile_2"))
    assert grouped(dataset) == ["a/x_crop1 b/x_crop2"]
    assert any("flatters" in note and "floor_tile_1" in note for note in dataset.notes)


def test_masks_and_our_own_outputs_are_named_and_not_used():
    lay_out("a/0 a/1 a/face_mask b/2 b/3")
    square = np.pad(np.full((8, 8), 255, np.uint8), 8)
    for name in ("a/0_mask", "a/lost_label", "masks/2", "masks/3"):
        save(Path(f"p/{name}.png"), square)
    write_map("p/b/2.png", "p/b/map.tif", "lbp", step=4, n_jobs=1)
    dataset = load_dataset("p")
    assert dataset.names == ["a/0.png", "a/1.png", "a/face_mask.png", "b/2.png", "b/3.png"]
    assert "a/0_mask.png, a/lost_label.png, masks/2.png, masks/3.png" in dataset.notes[0]
    assert "b/map.tif" in dataset.notes[1]


def test_a_model_holds_no_training_file_s_name():
    labelled(Path("p"), seeds=range(4))
    image = texloom.synthetic.texture("moss", 50, 32)
    for name in ("secret1.png", "secret2.png", "secret3.jpg", "secret1_mask.png"):
        save(Path("p/moss", name), image)
    for seed in (51, 52):
        save(Path(f"p/sand/secret_crop{seed}.png"), texloom.synthetic.texture("sand", seed, 32))
    files = sorted(Path("p").rglob("*.*"))
    for given in (["p"], [files, [file.parent.name for file in files]]):
        texloom.train(*given, descriptor="lbp", n_jobs=1).save("m")
        with zipfile.ZipFile("m") as archive:
            assert b"secret" not in archive.read("tree.json")


def test_names_stay_as_typed(cli):
    classes = ["007", "7", "no", "=1+1"]
    for label, name in zip(classes, ("bark", "coral", "moss", "sand"), strict=True):
        for seed in range(3):
            save(Path("p", label, f"{seed}.png"), texloom.synthetic.texture(name, seed, 32))
    if sys.platform == "linux":
        Path("p/no/0.png").rename(os.fsdecode(b"p/no/caf\xe9.png"))
    Path("s.yaml").write_text("dataset: {path: p, classes: [007, 7, no]}\ndescriptors: lbp\n")
    assert texloom.run("s.yaml", n_jobs=1).datasets[0].labels.tolist()[::3] == ["007", "7", "no"]
    assert cli("train", "p", "-o", "m").returncode == 0
    assert cli("predict", "m", "p", "-o", "t.csv").returncode == 0
    assert {row["label"] for row in records(Path("t.csv"))} == {"007", "7", "no", "'=1+1"}
