"""The filter bank contract as a check that anyone's test suite can call."""

import pickle

import numpy as np

from texloom.filters.base import FilterBank
from texloom.images.boxes import Box


def check_filter_bank(bank: FilterBank, *, tolerance: float = 0) -> None:
    """Check that a filter bank keeps the contract that texloom relies on.

    The checks cover names, shapes, finite values on flat and tiny images, pickling, masks, and
    that a tile with its halo has the features of the whole image.

    Parameters
    ----------
    bank : FilterBank
        It is left as it is: the checks fit a copy on generated images.
    tolerance : float, default 0
        How far a tile's features may lie from the whole image's.

    Raises
    ------
    AssertionError
        Names the first check that failed.

    Examples
    --------
    >>> texloom.testing.check_filter_bank(texloom.filter_bank("gaussian", scales=1))
    """
    ready, rng = bank.validated(), np.random.default_rng(0)
    tile = Box(ready.margin + ready.alignment + 3, 5, 21, 30)
    shape = 45, tile.x + tile.width + ready.margin + 2 * ready.alignment + 1
    pixels = rng.integers(0, 256, (*shape, max([2, *(ready.bands or ())]) + 1), np.uint8)
    names = ready.fit([pixels]).get_feature_names_out().tolist()
    whole = ready.transform(pixels)

    def require(holds: object, what: str) -> None:
        if not holds:
            raise AssertionError(f"{bank!r} breaks the contract: {what}")

    require(len(set(names)) == len(names) == whole.shape[2], "each feature needs a distinct name")
    for image in pixels, pixels[:1, :1], np.zeros_like(pixels[:9, :20]):
        prepared = ready.prepare(image)
        for planes, step in ready.filter(prepared):
            cells = tuple(-(-length // step) for length in image.shape[:2])
            require(planes.shape[1:] == cells, f"planes of step {step} have the wrong shape")
            require(np.isfinite(planes).all(), "features must be finite")
    copy = pickle.loads(pickle.dumps(ready))
    require(np.array_equal(copy.transform(pixels), whole), "a pickled copy gives other features")

    hidden = np.zeros(pixels.shape, bool)
    hidden[10:25, tile.x - ready.halo // 2 : tile.x + 8] = True
    masked = np.ma.MaskedArray(pixels, hidden)
    flat = ready.transform(np.ma.MaskedArray(np.full_like(pixels, 100), hidden))[~hidden[..., 0]]
    unmasked = ready.transform(np.full_like(pixels, 100))[~hidden[..., 0]]
    is_unseen = np.allclose(flat, unmasked, atol=0.01 * np.abs(whole).max())
    require(is_unseen, "a mask's border shows in the features; use texloom.filters.fill")

    for image, turn in ((one, turn) for one in (pixels, masked) for turn in (False, True)):
        image = image.swapaxes(0, 1) if turn else image
        own = Box(tile.y, tile.x, tile.height, tile.width) if turn else tile
        box = ready.context(own, (image.shape[0], image.shape[1]))
        alone = ready.transform(image[box.slices])[own.within(box).slices]
        joins = np.allclose(alone, ready.transform(image)[own.slices], 0, tolerance, equal_nan=True)
        require(joins, "a tile differs from the whole image; its halo or alignment is too small")
