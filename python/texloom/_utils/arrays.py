"""Names for the kinds of array that pass between modules, and a way to cut one up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Levels = NDArray[np.uint8]
Mask = NDArray[np.bool_]


def in_blocks(rows: Array, size: int = 512) -> list[Array]:
    """The rows in parts, so that what is computed for each part takes bounded memory."""
    return np.split(rows, range(size, len(rows), size))
