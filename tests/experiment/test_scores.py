import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from made_results import data_of, result_of
from texloom.evaluation.metrics import interval


def test_scores_are_scikit_learns():
    rng = np.random.default_rng(0)
    truth = rng.choice(list("abcd"), 200, p=[0.5, 0.3, 0.1, 0.1])
    predicted = np.where(rng.random(200) < 0.7, truth, rng.choice(list("abcd"), 200))
    result = result_of(data_of(truth), predicted)
    found = result.scores()
    assert np.array_equal(result.evaluation().confusion, metrics.confusion_matrix(truth, predicted))
    assert found["balanced_accuracy"] == metrics.balanced_accuracy_score(truth, predicted)
    for name in "abcd":
        assert found["class_tr"][name] == metrics.recall_score(truth == name, predicted == name)
        against_rest = metrics.balanced_accuracy_score(truth == name, predicted == name)
        assert found["class_hter"][name] == pytest.approx(1 - against_rest)


def test_a_class_that_was_never_tested_has_no_score():
    found = result_of(data_of("aabc"), "acb").scores()
    assert found["class_tr"] == {"a": 0.5, "b": 1}
    assert found["balanced_accuracy"] == 0.75


@pytest.mark.parametrize("right", [0, 1, 23, 40])
def test_independent_images_get_wilsons_interval(right):
    found = result_of(data_of("a" * 40 + "b"), "a" * right + "b" * (40 - right)).scores()
    expected = stats.binomtest(right, 40).proportion_ci(method="wilson")
    assert found["accuracy_interval"] == pytest.approx(list(expected))


def test_testing_the_same_images_again_does_not_narrow_the_interval():
    data, answers = data_of("aaaabbbb"), "aaabbbba"
    once, thrice = result_of(data, answers), result_of(data, answers, answers, answers)
    expected = pytest.approx(once.scores()["accuracy_interval"])
    assert thrice.scores()["accuracy_interval"] == expected


def test_the_interval_covers_the_truth_when_tiles_err_together():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(25), 16)
    covered = []
    for _ in range(300):
        right = rng.random(400) < rng.beta(0.8, 0.2, 25)[groups]
        low, high = interval(right.astype(float), groups, 400)
        covered.append(low < 0.8 < high)
    assert 0.92 < np.mean(covered) < 0.99


def test_retrieval():
    result = result_of(data_of("aabb"), [1, 0.5, 0.25, 0.25], classifier=None)
    low, high = result.scores()["retrieval_interval"]
    assert 0 < low < result.scores()["retrieval_rate"] == 0.5 < high < 1
    assert list(result.by_class()) == [0.75, 0.25]
