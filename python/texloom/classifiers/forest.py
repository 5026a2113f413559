"""A random forest whose trees are saved as plain arrays."""

from typing import Annotated, Any, Literal

import numpy as np

from texloom._utils.arrays import Floats, Integers
from texloom.base.constraints import Field
from texloom.base.estimator import Seed
from texloom.classifiers.base import Scaled
from texloom.classifiers.standard import leaves_reached, own_parameters, splits_of, trained


class RandomForest(Scaled):
    """Trees grown on bootstrap samples and random subsets of the features (Breiman, 2001).

    scikit-learn grows them. The probabilities are the mean of the trees' class shares.

    Parameters
    ----------
    n_estimators : int, default 100
        The number of trees.
    max_features : "sqrt", "log2" or float, default "sqrt"
        How many of the features each split chooses from; a number is their share.
    max_depth : int, optional
        By default a tree grows until its leaves are pure.
    min_samples_leaf : int, default 1
        The fewest rows in a leaf.
    random_state : int, default 0
        The seed.

    Examples
    --------
    >>> model = texloom.classifier("random_forest", n_estimators=20)
    >>> model.fit([[0], [1], [8], [9]], ["oak", "oak", "ash", "ash"]).predict([[9]]).tolist()
    ['ash']
    """

    n_estimators: Annotated[int, Field(ge=1, le=2000)] = 100
    max_features: Literal["sqrt", "log2"] | Annotated[float, Field(gt=0, le=1)] = "sqrt"
    max_depth: Annotated[int, Field(ge=1, le=10_000)] | None = None
    min_samples_leaf: Annotated[int, Field(ge=1, le=1_000_000)] = 1
    random_state: Seed = 0

    def _learn(self, rows: Floats, codes: Integers) -> dict[str, Any]:
        from sklearn.ensemble import RandomForestClassifier

        forest = trained(RandomForestClassifier(**own_parameters(self)), rows, codes)
        trees = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees)])[:-1]
        children, features, thresholds = zip(*map(splits_of, trees), strict=True)
        moved = [
            np.where(own < 0, -1, own + root) for own, root in zip(children, roots, strict=True)
        ]
        # Only the shares of leaves that are not 0, since most leaves hold one class.
        votes = []
        for tree, root in zip(trees, roots, strict=True):
            nodes, classes = np.nonzero(tree.value[:, 0] * (tree.children_left < 0)[:, None])
            votes.append((nodes + root, classes, tree.value[nodes, 0, classes]))
        nodes, classes, shares = map(np.concatenate, zip(*votes, strict=True))
        return {
            "roots_": roots,
            "children_": np.concatenate(moved).astype(np.int32),
            "features_": np.concatenate(features).astype(np.int32),
            "thresholds_": np.concatenate(thresholds),
            "vote_starts_": nodes.searchsorted(np.arange(sum(map(len, moved)) + 1)),
            "vote_classes_": classes.astype(np.int32),
            "vote_shares_": shares,
        }

    def _probabilities(self, rows: Floats) -> Floats:
        leaves = leaves_reached(self, rows, self.roots_).ravel()
        starts, count = self.vote_starts_[leaves], len(self.classes_)
        sizes = self.vote_starts_[leaves + 1] - starts
        votes = np.repeat(starts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        owners = np.repeat(np.arange(len(leaves)) // len(self.roots_), sizes)
        cells = owners * count + self.vote_classes_[votes]
        totals = np.bincount(cells, self.vote_shares_[votes], len(rows) * count)
        return totals.reshape(-1, count) / len(self.roots_)
