import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_predict

from texloom import TexloomError
from texloom.classifiers import LDA, lda
from texloom.classifiers.scatter import HeldOut, Scatter


def table(classes, each, width, seed=0, apart=0.7):
    """Gaussian classes, whose features are correlated and in very different units."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(classes), each)
    shared = rng.normal(size=(len(labels), 3)) @ rng.normal(size=(3, width))
    rows = apart * rng.normal(size=(classes, width))[labels] + shared
    rows += rng.normal(size=rows.shape)
    return rows * 10 ** rng.uniform(-3, 3, width) + 50, labels


def classical(classes):
    return LinearDiscriminantAnalysis(priors=np.full(classes, 1 / classes))


@pytest.fixture(params=["downdated", "refitted"])
def either_route(request, monkeypatch):
    monkeypatch.setattr(lda, "_FEW_GROUPS", 0 if request.param == "downdated" else 1000)


def test_without_ridge_it_is_scikit_learns():
    rows, labels = table(4, [9, 14, 20, 30], 8)
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(rows, labels)
    expected = theirs.predict_proba(rows) / theirs.priors_
    expected /= expected.sum(axis=1, keepdims=True)
    assert LDA(ridge=0).fit(rows, labels).predict_proba(rows) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("grouped", [False, True])
def test_leave_one_out_without_ridge_is_refitting_scikit_learn(either_route, grouped):
    rows, labels = table(4, [9, 14, 20, 30], 12, apart=0.4)
    groups = np.random.default_rng(1).integers(25, size=73) if grouped else np.arange(73)
    expected = cross_val_predict(classical(4), rows, labels, groups=groups, cv=LeaveOneGroupOut())
    assert 0.4 < np.mean(expected == labels) < 0.9
    assert list(LDA(ridge=0).leave_one_out(rows, labels, groups)) == list(expected)


@pytest.mark.parametrize(("width", "ridge"), [(5, 0.1), (40, 1e-3), (40, 1e-9)])
def test_a_downdate_gives_the_discriminants_of_a_refit(width, ridge):
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(5), [1, 3, 6, 7, 8])
    groups = np.r_[0, 1, 1, 1, rng.integers(1, 10, 21)]
    rows = rng.normal(size=(25, width))
    scores = HeldOut(Scatter(rows, codes), groups).discriminants(ridge)
    for group in np.unique(groups):
        kept = groups != group
        classes, known = np.unique(codes[kept], return_inverse=True)
        weights, offsets = Scatter(rows[kept], known).discriminants(ridge * 25 / kept.sum())
        expected = np.full((25 - kept.sum(), 5), -np.inf)
        expected[:, classes] = rows[~kept] @ weights.T + offsets
        assert scores[~kept] == pytest.approx(expected, rel=1e-3)


def test_more_features_than_rows_give_the_textbook_discriminants():
    rows, labels = table(3, 4, 60)
    scaled = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    means = scaled.reshape(3, 4, 60).mean(axis=1)
    covariance = np.cov((scaled - means[labels]).T, bias=True) + 0.3 * np.eye(60)
    weights = np.linalg.solve(covariance, means.T)
    expected = scaled @ weights - np.diag(means @ weights) / 2
    assert LDA(ridge=0.3).fit(rows, labels).decision_function(rows) == pytest.approx(expected)


@pytest.mark.parametrize("ridge", ["auto", 0, 1e-4])
def test_degenerate_tables(either_route, ridge):
    model = LDA(ridge=ridge)
    assert list(model.leave_one_out([[2], [2], [5], [5]], list("aabb"))) == list("aabb")
    assert list(model.fit([[2], [2], [5], [5]], list("aabb")).predict([[3], [4]])) == ["a", "b"]
    constant = [[0.1, 1], [0.1, 2], [0.1, 8], [0.1, 9], [0.1, 30]]
    assert list(model.leave_one_out(constant, list("aabbc"))) == list("aabbb")
    assert list(model.fit(constant, list("aabbc")).predict([[1e9, 28]])) == ["c"]
    assert list(model.fit([[0, 1], [4, 3]], [7, 9]).predict([[1, 1], [5, 3]])) == [7, 9]
    assert model.fit(np.ones((4, 3)), list("aabb")).predict_proba([[1, 2, 3]]).tolist() == [
        [0.5] * 2
    ]
    assert len(model.leave_one_out(np.ones((4, 3)), list("aabb"))) == 4


def test_bad_input_is_refused():
    with pytest.raises(TexloomError, match="row 1, column 0 is nan"):
        LDA().leave_one_out([[1], [np.nan], [3]], [0, 0, 1])
    with pytest.raises(TexloomError, match="3 rows of features, but 2 groups"):
        LDA().leave_one_out([[1], [2], [3]], [0, 0, 1], [0, 1])
    with pytest.raises(TexloomError, match="different groups"):
        LDA().leave_one_out([[1], [2]], [0, 1], ["a", "a"])
    with pytest.raises(TexloomError, match="ridge=-1"):
        LDA(ridge=-1).fit([[1], [2]], [0, 1])


@pytest.mark.parametrize("ridge", ["auto", 1e-4])
def test_a_label_has_no_say_in_its_own_prediction(ridge):
    rows, labels = table(3, 4, 30, apart=0.3)
    before = LDA(ridge=ridge).leave_one_out(rows, labels)
    for row in range(0, 12, 2):
        changed = labels.copy()
        changed[row] = (labels[row] + 1) % 3
        assert LDA(ridge=ridge).leave_one_out(rows, changed)[row] == before[row]


@pytest.mark.parametrize("width", [10, 2000])
def test_shuffled_labels_score_no_better_than_chance(width):
    hits = []
    for seed in range(6):
        rows, labels = table(5, 24, width, seed)
        shuffled = np.random.default_rng(seed).permutation(labels)
        hits.append(LDA().leave_one_out(rows, shuffled) == shuffled)
    assert 0.12 < np.mean(hits) < 0.24


def test_copies_that_are_held_out_together_do_not_score():
    rows, labels = table(4, 30, 300, apart=0)
    rows, labels, copies = np.tile(rows, (2, 1)), np.tile(labels, 2), np.tile(np.arange(120), 2)
    assert np.mean(LDA().leave_one_out(rows, labels) == labels) > 0.95
    assert np.mean(LDA().leave_one_out(rows, labels, copies) == labels) < 0.35


def test_tiny_sets_score_as_refitting_does():
    gaps = []
    for seed in range(30):
        rows, labels = table(4, 4, 20, seed)
        refitted = cross_val_predict(LDA(ridge=1e-4), rows, labels, cv=LeaveOneOut())
        quick = LDA(ridge=1e-4).leave_one_out(rows, labels)
        gaps.append(np.mean(quick == labels) - np.mean(refitted == labels))
    assert abs(np.mean(gaps)) < 0.02


@pytest.mark.parametrize(("each", "width"), [(2, 20), (2, 1000), (10, 20), (10, 180)])
def test_auto_is_near_the_best_fixed_ridge(each, width):
    rows, labels = table(20, each + 20, width, apart=2.5 / width**0.4)
    train = np.arange(len(rows)) % (each + 20) < each

    def accuracy(ridge):
        return LDA(ridge=ridge).fit(rows[train], labels[train]).score(rows[~train], labels[~train])

    assert accuracy("auto") > max(map(accuracy, [1e-4, 1e-2, 0.1, 1, 10])) - 0.03


def test_auto_is_as_sure_as_it_is_right():
    rows, labels = table(8, 60, 100, apart=0.25)
    model = LDA().fit(rows[::4], labels[::4])
    new = np.arange(len(rows)) % 4 > 0
    confidence = model.predict_proba(rows[new]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(rows[new], labels[new]), abs=0.1)


def test_tight_classes_of_two_rows_get_a_smaller_ridge_than_loose_ones():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(10), 2)
    means, noise = rng.normal(size=(10, 200))[labels], rng.normal(size=(20, 200))
    tight, loose = (LDA().fit(means + spread * noise, labels).ridge_ for spread in (0.05, 1))
    assert tight < loose / 10
