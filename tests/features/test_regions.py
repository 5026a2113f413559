"""The engine's regions, and that every job sees the same ones."""

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skimage.measure import regionprops
from skimage.util import view_as_blocks

import texloom
from pictures import texture
from probe import Probe
from texloom import ImageError, ImageSet, features
from texloom.datasets import load_dataset
from texloom.features import Boxes, Extractor, Objects, Tiles
from texloom.images.boxes import Box, tiles_of

IMAGE = texture(70, 100)
LABELS = np.zeros(IMAGE.shape[:2], np.uint16)
LABELS[2:30, 5:45], LABELS[20:60, 30:70], LABELS[40:66, 75:99] = 7, 300, 2


def rows_of(batches):
    batches = list(batches)
    return [box for b in batches for box in b.boxes], np.vstack([b.rows for b in batches])


@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 40))
def test_each_edge_rule_covers_what_it_says(height, width, side):
    def cover(edge):
        counts = np.zeros((height, width), int)
        for box in tiles_of((height, width), side, edge):
            box.cut(counts)[...] += 1
        return counts

    assert (cover("clip") == 1).all()
    assert 4 * (cover("shift")[0] == 0).sum() < side
    if side <= min(height, width):
        assert cover("drop").sum() == (height // side) * (width // side) * side**2
        assert (cover("shift") >= cover("drop")).all()


def test_tiles_are_scikit_images_blocks():
    extractor = features.fit(texloom.descriptor("haralick", channels="each"), [IMAGE])
    blocks = view_as_blocks(IMAGE[:64, :96].copy(), (32, 32, 3)).reshape(-1, 32, 32, 3)
    _, rows = rows_of(extractor.describe([IMAGE], Tiles(32)))
    assert_array_equal(rows, extractor.descriptor.transform(blocks))


def test_objects_are_scikit_images_regions():
    extractor = features.fit(Probe(), [IMAGE])
    (batch,) = extractor.describe([IMAGE], Objects([LABELS]))
    regions = regionprops(LABELS, IMAGE)
    assert batch.objects == [region.label for region in regions]
    assert [box.slices for box in batch.boxes] == [region.slice for region in regions]
    means = batch.rows[:, :256] @ np.arange(256) / batch.rows[:, :256].sum(axis=1)
    assert_allclose(means, [region.intensity_mean[0] for region in regions])


def test_training_the_index_maps_and_tables_agree_on_a_tile(tmp_path):
    for label, image in (("a", IMAGE), ("b", texture(70, 100, seed=1))):
        (tmp_path / "in" / label).mkdir(parents=True)
        PIL.Image.fromarray(image).save(tmp_path / "in" / label / "0.png")
    file, lbp = tmp_path / "in/a/0.png", texloom.descriptor("lbp").fit([IMAGE])
    boxes, rows = rows_of(Extractor.of(lbp).describe([file], Tiles(32)))

    dataset = load_dataset(tmp_path / "in", tiles=32)
    assert dataset.names[:6] == [f"a/0.png#x{box.x}y{box.y}" for box in boxes]
    assert_array_equal(lbp.transform(dataset.images())[:6], rows)

    mapped = texloom.texture_map(file, lbp, window=32, step=32, part=(0, 0, 96, 64))
    assert_allclose(mapped.reshape(6, -1), rows, rtol=1e-6)

    numbered = np.zeros(IMAGE.shape[:2], np.uint8)
    for number, box in enumerate(boxes, start=1):
        numbered[box.slices] = number
    PIL.Image.fromarray(numbered).save(tmp_path / "labels.png")
    assert_array_equal(texloom.extract(file, lbp, objects=tmp_path / "labels.png").features, rows)

    index = texloom.build_index(tmp_path / "in", tmp_path / "index", lbp, tiles=32)
    for box in boxes:
        (match,) = index.search(file, 1, box=box)
        assert (match.box, match.distance) == (box, 0)


def test_a_box_past_the_edge_is_refused_unless_it_may_be_clipped():
    box, extractor = Box(90, 60, 20, 20), Extractor.of(texloom.descriptor("lbp"))
    with pytest.raises(ImageError, match="reaches outside"):
        list(extractor.describe([IMAGE], Boxes([box])))
    assert box.inside(IMAGE.shape, clip=True) == Box(90, 60, 10, 10)


def test_an_image_whose_tiles_are_all_masked_is_skipped_by_name():
    hidden, errors = np.ma.MaskedArray(IMAGE, np.ones(IMAGE.shape, bool)), []
    hidden.mask[:8] = False
    images = ImageSet([hidden, IMAGE], on_error=errors.append)
    batches = Extractor.of(texloom.descriptor("lbp")).describe(images, Tiles(32))
    assert [batch.indices for batch in batches] == [[1] * 6]
    assert [error.image for error in errors] == ["image 0"]


@pytest.mark.parametrize("regions", [None, Tiles(32, edge="shift"), Objects([LABELS] * 2)])
def test_every_kind_of_region_is_cached_and_reports_progress(regions, monkeypatch):
    extractor, images = Extractor.of(texloom.descriptor("haralick")), [IMAGE, IMAGE[::-1]]
    steps = []
    first = rows_of(
        extractor.describe(images, regions, cache=True, progress=lambda *step: steps.append(step))
    )
    assert steps[-1] == ("describing", 2, 2)
    with monkeypatch.context() as patch:
        patch.setattr(Extractor, "rows", lambda *_: pytest.fail("it was measured again"))
        again = rows_of(extractor.describe(images, regions, cache=True))
    assert again[0] == first[0]
    assert_array_equal(again[1], first[1])
    changed = [IMAGE // 2, images[1]]
    fresh, cached = (rows_of(extractor.describe(changed, regions, cache=c))[1] for c in (0, 1))
    assert_array_equal(cached, fresh)
