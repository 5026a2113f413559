import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_array_equal

import texloom
from pictures import texture
from probe import Probe
from texloom import ImageError, ImageSet, TexloomError, find_images


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(70)]
    for index, path in enumerate(paths):
        PIL.Image.fromarray(texture(8 + index % 3, 9, seed=index)).save(path)
    return paths


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_paths_arrays_and_pillow_images_mix_and_keep_their_order(files, n_jobs):
    arrays = [texture(8 + index % 3, 9, seed=index) for index in range(70)]
    forms = [files, arrays, [PIL.Image.fromarray(array) for array in arrays], list(map(str, files))]
    mixed = [forms[index % 4][index] for index in range(70)]
    expected = [Probe().describe(array) for array in arrays]
    assert_array_equal(Probe(n_jobs=n_jobs).transform(iter(mixed)), expected)


def test_many_small_arrays_keep_their_order():
    stack = np.random.default_rng(0).integers(0, 256, (700, 40, 40, 1), dtype=np.uint8)
    expected = [np.bincount(image.ravel(), minlength=256) for image in stack]
    assert_array_equal(Probe().transform(stack), expected)
    assert_array_equal(Probe().transform(list(stack[..., 0])), expected)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_bad_file_raises_or_is_named_once_and_skipped(files, n_jobs):
    files[40].write_bytes(b"")
    with pytest.raises(ImageError, match=r"40\.png: the file is empty"):
        Probe(n_jobs=n_jobs).fit(files)
    errors = []
    images = ImageSet(files, on_error=errors.append)
    rows = Probe(n_jobs=n_jobs).fit_transform(images)
    assert [error.image for error in errors] == [str(files[40])]
    assert_array_equal(rows, Probe().transform([files[index] for index in images.kept]))


def test_a_wholly_masked_image_is_named():
    with pytest.raises(ImageError, match="image 1: nothing to measure"):
        Probe().transform([texture(), np.ma.MaskedArray(texture(), True)])


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (texture(), r"\[image\].*images\[\.\.\., None\]"),
        (texture(bands=None), r"\[image\]"),
        ("a.png", "list of images"),
        ([], "no images"),
        ([np.zeros((0, 4))], "shape"),
        ([np.zeros((4, 4), complex)], "complex"),
        ([np.zeros((3, 400, 400))], "bands go last"),
        ([None], "image 0"),
    ],
)
def test_what_is_not_a_list_of_images_is_explained(images, message):
    with pytest.raises(TexloomError, match=message):
        Probe().fit(images)


def test_a_folder_gives_its_images_in_natural_order(tmp_path):
    wanted = ["a/2.PNG", "a/10.png", "b é/x [1].tif"]
    for name in [*wanted, ".DS_Store", "a/._2.png", "Thumbs.db", "notes.txt", ".git/x.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "a/up").symlink_to(tmp_path.parent)
    (tmp_path / "self").symlink_to(tmp_path / "self")
    assert find_images(tmp_path) == [tmp_path / name for name in wanted]
    assert find_images(tmp_path / "a/*.png") == [tmp_path / "a/10.png"]
    assert find_images(tmp_path / wanted[2], tmp_path / "b é") == [tmp_path / wanted[2]]
    with pytest.raises(TexloomError, match="no such file"):
        find_images(tmp_path / "c")


@pytest.mark.parametrize("from_files", [False, True])
def test_of_images_that_share_a_stack_only_the_faulty_one_is_skipped(tmp_path, from_files):
    grays = [texture(16, 16, seed=seed)[..., 0] for seed in range(8)]
    ring = texloom.descriptor("ring_cn").fit(grays)
    images = [texture(16, 16) if k == 5 else np.dstack([gray] * 3) for k, gray in enumerate(grays)]
    if from_files:
        for index, image in enumerate(images):
            PIL.Image.fromarray(image).save(tmp_path / f"{index}.png")
    given = ImageSet(find_images(tmp_path) if from_files else images, on_error=lambda _: None)
    assert_array_equal(ring.transform(given), np.delete(ring.transform(grays), 5, axis=0))
    assert list(given.skipped) == [5]
