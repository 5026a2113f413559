from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pictures import texture
from probe import GrayProbe, Probe
from texloom import ImageError, ImageSet, TexloomError
from texloom.features.collection import PILOT, Collection

COUNT = 200
GRAYS = [texture(8, 8, bands=None, seed=seed) for seed in range(COUNT)]
COLOR = texture(8, 8)


def described(images, descriptor):
    """The rows, the skipped images' names, the passes made, and how often each was read."""
    reads, errors, passes = Counter(), [], []

    def loader(index):
        def load():
            reads[index] += 1
            if images[index] is None:
                raise ImageError("it is broken")
            return images[index]

        return load

    def consume(extractor):
        passes.append(extractor)
        return extractor.table(collection).rows

    collection = Collection(list(map(loader, range(len(images)))), on_error=errors.append)
    rows = collection.with_fitted(descriptor, consume)
    return rows, sorted(error.image for error in errors), len(passes), reads


def as_a_whole_fit(images, descriptor):
    return descriptor.fit_transform(ImageSet(images, on_error=lambda _: None))


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_each_file_is_decoded_once(n_jobs):
    rows, _, passes, reads = described(GRAYS, Probe(n_jobs=n_jobs))
    assert_array_equal(rows, Probe().transform(GRAYS))
    assert (passes, set(reads.values())) == (1, {1})


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize(
    ("usual", "late", "descriptor", "passes"),
    [
        (GRAYS, COLOR, Probe, 2),
        (GRAYS, COLOR, GrayProbe, 1),
        (GRAYS, GRAYS[0] * np.uint16(257), Probe, 1),
        (GRAYS, GRAYS[0].astype(np.uint16), Probe, 2),
        ([g.astype(np.uint16) for g in GRAYS], GRAYS[0] * np.uint16(16), Probe, 2),
        ([g / 255 for g in GRAYS], GRAYS[0] / 256, Probe, 2),
    ],
    ids=["colour", "colour as grey", "x257", "widened", "12 bits after dark ones", "off the grid"],
)
def test_a_late_image_of_another_kind_gives_what_a_whole_fit_gives(
    usual, late, descriptor, passes, n_jobs
):
    images = [*usual[:-1], late]
    rows, skipped, made, _ = described(images, descriptor(n_jobs=n_jobs))
    assert_array_equal(rows, as_a_whole_fit(images, descriptor()))
    assert (skipped, made) == ([], passes)


@pytest.mark.parametrize("odd", [texture(8, 8, bands=5), GRAYS[0] * np.uint16(13), None])
def test_images_that_no_fit_would_take_are_named_once_without_starting_again(odd):
    images = [odd if index % 50 == 49 else image for index, image in enumerate(GRAYS)]
    rows, skipped, passes, _ = described(images, Probe())
    assert skipped == sorted(f"image {index}" for index in range(49, COUNT, 50))
    assert_array_equal(rows, Probe().transform([image for image in images if image is not odd]))
    assert passes == 1


def test_a_range_is_learned_from_more_than_the_pilot():
    images = [image * np.uint16(9) + np.uint16(index) for index, image in enumerate(GRAYS)]
    assert_array_equal(described(images, Probe())[0], as_a_whole_fit(images, Probe()))


@pytest.mark.parametrize("useless", [None, np.ma.MaskedArray(COLOR, True)])
def test_the_one_good_image_is_found_among_broken_or_blank_ones(useless):
    rows, skipped, _, _ = described([useless] * 5 * PILOT + [COLOR], Probe())
    assert_array_equal(rows, Probe().transform([COLOR]))
    assert len(skipped) == 5 * PILOT
    with pytest.raises(TexloomError, match="none of the images"):
        described([None] * 5 * PILOT, Probe())


def test_large_images_after_small_ones_are_not_all_read_ahead():
    reads = []
    large = np.zeros((3000, 3000), np.uint8)
    loaders = [lambda: GRAYS[0]] + [lambda: reads.append(1) or large] * 300
    sizes = ImageSet(loaders, memory=0).map(lambda stack: stack.pixels.size, 2)
    assert [next(sizes), next(sizes)] == [64, large.size]
    assert len(reads) <= 6
    assert len(list(sizes)) == 299


def test_a_descriptor_learns_once_and_never_from_the_pilot_alone():
    seen = []

    class Learns(Probe):
        def calibrate(self, batches):
            seen.append(sum(len(stack) for batch in batches for stack in batch))

    rows, skipped, _, _ = described([None, *GRAYS], Learns())
    assert (seen, len(rows), len(skipped)) == ([COUNT], COUNT, 1)
