import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import texloom
from texloom.classifiers import KNN, MLP, LeavesOneOut, Minkowski, TakesDistance


def table(classes, width, count=700):
    rng = np.random.default_rng(0)
    labels = np.arange(count) % classes
    rows = rng.normal(size=(classes, width))[labels] / width**0.4 + rng.normal(size=(count, width))
    return rows * 10 ** rng.uniform(-3, 3, width), labels


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("classes", "width"), [(2, 5), (6, 40)])
@pytest.mark.parametrize(
    ("name", "peer", "parameters"),
    [
        ("knn", KNeighborsClassifier, {"n_neighbors": 1}),
        ("knn", KNeighborsClassifier, {"n_neighbors": 4, "metric": "cosine"}),
        ("knn", KNeighborsClassifier, {"n_neighbors": 5, "weights": "distance"}),
        ("minkowski", NearestCentroid, {}),
        ("naive_bayes", GaussianNB, {}),
        ("decision_tree", DecisionTreeClassifier, {"random_state": 3, "max_depth": 6}),
        ("random_forest", RandomForestClassifier, {"random_state": 3, "n_estimators": 7}),
        (
            "random_forest",
            RandomForestClassifier,
            {"random_state": 3, "n_estimators": 5, "max_depth": 4},
        ),
        ("mlp", MLPClassifier, {"random_state": 3, "hidden_layer_sizes": (9, 9), "max_iter": 30}),
        ("svm", SVC, {"C": 3}),
        ("svm", SVC, {"kernel": "linear"}),
    ],
)
def test_predictions_are_scikit_learns(name, peer, parameters, classes, width):
    rows, labels = table(classes, width)
    ours = texloom.classifier(name, **parameters).fit(rows[:100], labels[:100])
    theirs = make_pipeline(StandardScaler(), peer(**parameters)).fit(rows[:100], labels[:100])
    assert list(ours.predict(rows[100:])) == list(theirs.predict(rows[100:]))
    if name not in ("svm", "minkowski"):
        assert ours.predict_proba(rows[100:]) == pytest.approx(theirs.predict_proba(rows[100:]))


def test_minkowskis_order_matters():
    means, origin = [[3, 3], [0, 5]], [[0, 0]]
    found = [Minkowski(p=p, standardize=False).fit(means, [0, 1]).predict(origin) for p in (1, 2)]
    assert np.concatenate(found).tolist() == [1, 0]


def test_knn_leaves_groups_out_under_its_own_distance():
    rows, labels = table(3, 4, 600)
    groups = np.arange(600) % 7
    ours = clone(KNN(n_neighbors=3).with_distance(lambda a, b: cdist(a, b, "chebyshev")))
    assert isinstance(ours, LeavesOneOut)
    assert isinstance(ours, TakesDistance)
    theirs = KNeighborsClassifier(3, metric="chebyshev")
    expected = cross_val_predict(theirs, rows, labels, groups=groups, cv=LeaveOneGroupOut())
    assert list(ours.leave_one_out(rows, labels, groups)) == list(expected)


def test_knn_refuses_more_neighbours_than_can_vote():
    with pytest.raises(texloom.TexloomError, match="only 2 images can vote"):
        KNN(n_neighbors=3).leave_one_out(np.eye(4), [0, 0, 1, 1], [0, 1, 0, 1])


def test_ctrl_c_stops_the_perceptron(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        MLP().fit(*table(2, 3, 10))
