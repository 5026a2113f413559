"""The nearest class mean."""

from typing import Annotated, Any

import numpy as np
from scipy.spatial.distance import cdist

from texloom._utils.arrays import Floats, Integers
from texloom.base.constraints import Field
from texloom.base.scaling import class_means
from texloom.classifiers.base import Scaled, softmax


class Minkowski(Scaled):
    """The class whose mean is nearest in the Minkowski distance of order `p`.

    The classifier of Favorskaya and Zhukovskaya (inferred). Its probabilities are the shares of
    the inverse squared distances: they rank the classes, and are not calibrated.

    Parameters
    ----------
    p : float, default 2.0
        From 1 to 16; 2 is the Euclidean distance.
    standardize : bool, default True
        Give each feature unit variance first.

    Examples
    --------
    >>> model = texloom.classifier("minkowski", p=1)
    >>> model.fit([[0], [1], [8], [9]], ["oak", "oak", "ash", "ash"]).predict([[7]]).tolist()
    ['ash']
    """

    p: Annotated[float, Field(ge=1, le=16)] = 2.0

    def _learn(self, rows: Floats, codes: Integers) -> dict[str, Any]:
        return {"means_": class_means(rows, codes)}

    def _probabilities(self, rows: Floats) -> Floats:
        distances = cdist(rows, self.means_, "minkowski", p=self.p)
        return softmax(-2 * np.log(np.clip(distances, 1e-300, 1e300)))
