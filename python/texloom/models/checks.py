"""Checks of the labels, groups, folds and tables that a model is given."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from texloom._utils.arrays import Array, Floats
from texloom.errors import TexloomError

MAX_FOLDS = 1000
MAX_CLASSES = 2000


def check_folds(folds: int) -> None:
    if not (isinstance(folds, int | np.integer) and 2 <= folds <= MAX_FOLDS):
        raise TexloomError(f"folds={folds}: it should be from 2 to {MAX_FOLDS}")


def check_classes(classes: Sequence[object]) -> None:
    if len(classes) < 2:
        raise TexloomError(f"two classes are needed, and the labels are {classes}")
    if len(classes) > MAX_CLASSES:
        raise TexloomError(
            f"the labels make {len(classes):,} classes, such as {classes[0]!r} and "
            f"{classes[1]!r}, and the limit is {MAX_CLASSES:,}"
        )


def checked_rows(rows: ArrayLike, width: int) -> Floats:
    table = np.asarray(rows, np.float64)
    if table.ndim != 2 or table.shape[1] != width:
        raise TexloomError(f"expected rows of the descriptor's {width} features, not {table.shape}")
    if len(bad := np.flatnonzero(~np.isfinite(table).all(axis=1))):
        raise TexloomError(f"row {bad[0]} has a feature that is NaN or infinite; leave it out")
    return table


def coded(values: ArrayLike, count: int, what: str) -> tuple[Array, Array]:
    """The distinct values, and each one's index among them."""
    array = np.asarray(values)
    if array.shape != (count,):
        raise TexloomError(f"a list of {count} images needs a list of as many {what}")
    # As objects, since NumPy turns a NaN among names into the name "nan".
    for index, value in enumerate(np.asarray(values, object).tolist()):
        if value is None or str(value) in ("", "<NA>") or value != value:
            raise TexloomError(f"the {what} have no value for image {index}")
    # pandas hands over names as objects, which only pickle could save.
    return np.unique(np.array(array.tolist()), return_inverse=True)
