"""scikit-learn's standard classifiers.

scikit-learn trains each one. What it learned is kept as plain arrays, and applied here, so that a
saved model loads at once and predicts the same under any later scikit-learn. The trainers are
imported on use, since predicting does without them.
"""

import warnings
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np

from texloom._utils.arrays import Array, Floats, Integers
from texloom.base.constraints import BeforeValidator, Field
from texloom.base.estimator import Seed
from texloom.classifiers.base import Scaled, softmax
from texloom.errors import TexloomError

_PRECOMPUTED_ROWS, _PRECOMPUTED_WIDTH = 4000, 32
"""For tables this short and wide, one matrix product beats libsvm's own kernel loop."""

_BATCH_ROWS = 200
"""Of scikit-learn's perceptron."""

Positive = Annotated[float, Field(gt=0, le=1e9)]
Layers = Annotated[
    Sequence[Annotated[int, Field(ge=1, le=4096)]],
    Field(min_length=1, max_length=8),
    BeforeValidator(lambda sizes: sizes if isinstance(sizes, list) else [sizes]),
]


class NaiveBayes(Scaled):
    """Gaussian naive Bayes: within a class, each feature is an independent normal variable.

    Parameters
    ----------
    var_smoothing : float, default 1e-09
        The share of the largest variance that is added to every variance.
    standardize : bool, default True
        Give each feature unit variance first.

    Examples
    --------
    >>> model = texloom.classifier("naive_bayes")
    >>> model.fit([[0], [1], [8], [9]], ["oak", "oak", "ash", "ash"]).predict([[7]]).tolist()
    ['ash']
    """

    var_smoothing: Annotated[float, Field(ge=1e-30, le=1e9)] = 1e-9

    def _learn(self, rows: Floats, codes: Integers) -> dict[str, Any]:
        from sklearn.naive_bayes import GaussianNB

        model = trained(GaussianNB(var_smoothing=self.var_smoothing), rows, codes)
        # Variances are 0 only if no feature varies at all, and then any value will do.
        variances = np.where(model.var_ > 0, model.var_, 1)
        offsets = np.log(model.class_prior_) - np.log(variances).sum(axis=1) / 2
        return {"means_": model.theta_, "variances_": variances, "offsets_": offsets}

    def _probabilities(self, rows: Floats) -> Floats:
        classes = zip(self.means_, self.variances_, strict=True)
        squares = np.column_stack([(rows - mean) ** 2 @ (1 / spread) for mean, spread in classes])
        return softmax(self.offsets_ - squares / 2)


class DecisionTree(Scaled):
    """A classification tree (CART), grown until its leaves are pure unless it is limited.

    Parameters
    ----------
    criterion : {"gini", "entropy"}, default "gini"
        The impurity that a split reduces.
    max_depth : int, optional
        The most splits from the root to a leaf.
    min_samples_leaf : int, default 1
        The fewest training rows in a leaf.
    random_state : int, default 0
        The seed of the training.
    standardize : bool, default True
        Give each feature unit variance first.

    Examples
    --------
    >>> model = texloom.classifier("decision_tree", max_depth=3)
    >>> model.fit([[0], [1], [8], [9]], ["oak", "oak", "ash", "ash"]).predict([[7]]).tolist()
    ['ash']
    """

    criterion: Literal["gini", "entropy"] = "gini"
    max_depth: Annotated[int, Field(ge=1, le=10_000)] | None = None
    min_samples_leaf: Annotated[int, Field(ge=1, le=1_000_000)] = 1
    random_state: Seed = 0

    def _learn(self, rows: Floats, codes: Integers) -> dict[str, Any]:
        from sklearn.tree import DecisionTreeClassifier

        tree = trained(DecisionTreeClassifier(**own_parameters(self)), rows, codes).tree_
        splits = zip(("children_", "features_", "thresholds_"), splits_of(tree), strict=True)
        return dict(splits) | {"shares_": tree.value[:, 0].copy()}

    def _probabilities(self, rows: Floats) -> Floats:
        return self.shares_[leaves_reached(self, rows, np.zeros(1, np.intp))[:, 0]]


class MLP(Scaled):
    """A multilayer perceptron of rectified units, trained by Adam.

    Parameters
    ----------
    hidden_layer_sizes : list of int, default [100]
        The units in each hidden layer.
    alpha : float, default 0.0001
        The L2 penalty.
    learning_rate_init : float, default 0.001
        Adam's step size.
    max_iter : int, default 200
        The most epochs.
    random_state : int, default 0
        The seed of the training.
    standardize : bool, default True
        Give each feature unit variance first.

    Examples
    --------
    >>> model = texloom.classifier("mlp", hidden_layer_sizes=[50])
    >>> model.fit([[0], [1], [8], [9]], ["oak", "oak", "ash", "ash"]).predict([[7]]).tolist()
    ['ash']
    """

    hidden_layer_sizes: Layers = (100,)
    alpha: Annotated[float, Field(ge=0, le=1e9)] = 1e-4
    learning_rate_init: Annotated[float, Field(gt=0, le=10)] = 1e-3
    max_iter: Annotated[int, Field(ge=1, le=100_000)] = 200
    random_state: Seed = 0

    def _learn(self, rows: Floats, codes: Integers) -> dict[str, Any]:
        from sklearn.neural_network import MLPClassifier

        _require_two_classes(codes)
        # Shuffling takes a third of an epoch, and changes nothing while one batch holds every row.
        untrained = MLPClassifier(**own_parameters(self), shuffle=len(rows) > _BATCH_ROWS)
        model = trained(untrained, rows, codes)
        return {"weights_": model.coefs_, "biases_": model.intercepts_, "n_iter_": model.n_iter_}

    def _probabilities(self, rows: Floats) -> Floats:
        for weights, biases in zip(self.weights_, self.biases_, strict=True):
            scores = rows @ weights + biases
            rows = np.maximum(scores, 0)
        # Two classes have one output: the log-odds of the second.
        return softmax(np.pad(scores, ((0, 0), (len(self.classes_) - scores.shape[1], 0))))


class SVM(Scaled):
    """A support vector machine for each pair of classes; the class with most wins is chosen.

    The probabilities follow each class's margin in its worst contest: they rank classes, and are
    not calibrated.

    Parameters
    ----------
    C : float, default 1.0
        The penalty on training errors.
    kernel : {"rbf", "linear"}, default "rbf"
        The kernel.
    gamma : "scale" or float, default "scale"
        The RBF kernel's coefficient. "scale" is 1 / (features × their variance).
    standardize : bool, default True
        Give each feature unit variance first.

    Examples
    --------
    >>> model = texloom.classifier("svm", C=10)
    >>> model.fit([[0], [1], [8], [9]], ["oak", "oak", "ash", "ash"]).predict([[7]]).tolist()
    ['ash']
    """

    C: Positive = 1.0
    kernel: Literal["rbf", "linear"] = "rbf"
    gamma: Literal["scale"] | Positive = "scale"

    def _learn(self, rows: Floats, codes: Integers) -> dict[str, Any]:
        from sklearn.svm import SVC

        _require_two_classes(codes)
        gamma = 1 / (rows.shape[1] * rows.var() or 1) if self.gamma == "scale" else self.gamma
        model = SVC(C=self.C, kernel=self.kernel, gamma=gamma)
        if len(rows) <= _PRECOMPUTED_ROWS and rows.shape[1] >= _PRECOMPUTED_WIDTH:
            trained(model.set_params(kernel="precomputed"), self._kernel(rows, rows, gamma), codes)
        else:
            trained(model, rows, codes)
        # scikit-learn turns the signs round when there are two classes.
        sign = -1 if len(model.classes_) == 2 else 1
        return {
            "gamma_": float(gamma),
            "support_": rows[model.support_],
            "support_counts_": model.n_support_,
            "duals_": sign * model.dual_coef_,
            "intercepts_": sign * model.intercept_,
        }

    def _probabilities(self, rows: Floats) -> Floats:
        count, ends = len(self.classes_), self.support_counts_.cumsum()[:-1]
        kernels = np.split(self._kernel(rows, self.support_, self.gamma_), ends, axis=1)
        duals = np.split(self.duals_, ends, axis=1)
        # pulls[:, i] is what class i's support vectors add to its contest with each other class.
        pulls = np.stack([k @ dual.T for k, dual in zip(kernels, duals, strict=True)], axis=1)
        first, second = np.triu_indices(count, 1)
        margins = np.full((len(rows), count, count), np.inf)
        ahead = pulls[:, first, second - 1] + pulls[:, second, first] + self.intercepts_
        margins[:, first, second], margins[:, second, first] = ahead, -ahead
        winner = np.arange(count) == (margins > 0).sum(axis=2).argmax(axis=1)[:, None]
        worst = margins.min(axis=2)
        return softmax(2 * np.minimum(worst, worst[winner][:, None] - 1e-9 * ~winner))

    def _kernel(self, first: Floats, second: Floats, gamma: float) -> Floats:
        products = first @ second.T
        if self.kernel == "linear":
            return products
        squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * products
        return np.exp(-gamma * np.maximum(squares, 0))


def splits_of(tree: Any) -> tuple[Array, Array, Array]:
    """Each node's two children, feature and threshold, in one of scikit-learn's trees."""
    children = np.column_stack([tree.children_left, tree.children_right])
    return children, tree.feature.copy(), tree.threshold.copy()


def leaves_reached(trees: Scaled, rows: Floats, roots: Integers) -> Integers:
    """Rows × roots, by the `children_`, `features_` and `thresholds_` of a tree or a forest."""
    # The thresholds were chosen between single-precision values.
    values, nodes = rows.clip(-1e38, 1e38).astype(np.float32), np.tile(roots, len(rows))
    moving = np.arange(len(nodes))
    # A child comes after its parent, and a leaf's children are -1.
    while len(moving := moving[trees.children_[nodes[moving]].min(axis=1) > nodes[moving]]):
        at = nodes[moving]
        right = values[moving // len(roots), trees.features_[at]] > trees.thresholds_[at]
        nodes[moving] = trees.children_[at, right.astype(np.intp)]
    return nodes.reshape(len(rows), -1)


def own_parameters(classifier: Scaled) -> dict[str, Any]:
    return {k: v for k, v in classifier.get_params().items() if k != "standardize"}


def trained(model: Any, rows: Floats, codes: Integers) -> Any:
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        # The number of epochs is a budget, and a class of one image is no mistake.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        # scikit-learn's perceptron answers Ctrl-C with this warning, and a half-trained model.
        warnings.filterwarnings("error", "Training interrupted")
        try:
            return model.fit(rows, codes)
        except UserWarning as warning:
            if isinstance(warning.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise


def _require_two_classes(codes: Integers) -> None:
    if not codes.any():
        raise TexloomError("the training images are of one class, and it takes two")
