import numpy as np
import pytest
from scipy import stats

from made_results import data_of, result_of, run_of, setting
from texloom.experiment.significance import compare, corrected_t, holm, mcnemar, wilcoxon

DATA = data_of("a" * 20 + "b")


def right(count):
    return "a" * count + "b" * (20 - count)


@pytest.mark.parametrize("count", [6, 10, 30, 80])
def test_wilcoxon_is_scipys(count):
    differences = np.random.default_rng(count).normal(0.4, 1, count)
    assert wilcoxon(differences) == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_wilcoxon_with_ties_and_zeros_is_the_permutation_test():
    whole = np.array([1, 1, -1, 2, 2, 0, 3, 0, 5, -2])
    expected = stats.wilcoxon(whole, method=stats.PermutationMethod()).pvalue
    starts = np.linspace(0.1, 0.9, 10)
    assert wilcoxon((starts + whole / 100) - starts) == pytest.approx(expected)
    assert wilcoxon(np.zeros(8)) == 1


@pytest.mark.parametrize(("won", "lost"), [(16, 6), (3, 3), (0, 9), (700, 640)])
def test_mcnemar_is_the_binomial_test_of_the_disagreements(won, lost):
    differences = np.repeat([1.0, -1, 0], [won, lost, 50])
    found = mcnemar(differences, np.arange(len(differences)))
    assert found == pytest.approx(stats.binomtest(won, won + lost).pvalue)


def test_copies_of_an_image_are_no_more_evidence():
    differences, groups = np.repeat([1.0, -1], [7, 2]), np.arange(9)
    copied = mcnemar(np.tile(differences, 16), np.tile(groups, 16))
    assert copied == pytest.approx(mcnemar(differences, groups))


def test_the_corrected_t_test_shrinks_the_paired_one():
    differences = np.random.default_rng(0).normal(0.02, 0.02, 10)
    plain = stats.ttest_1samp(differences, 0)
    assert corrected_t(differences, 0) == pytest.approx(plain.pvalue)
    assert corrected_t(differences, 0.3) == pytest.approx(2 * stats.t.sf(plain.statistic / 2, 9))
    assert corrected_t(np.zeros(5), 0.3) == 1


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005], 4) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.01], 3) == pytest.approx([1, 0.03])


def test_one_set_of_predictions_gets_mcnemar():
    failed = result_of(DATA, name="z", error="no")
    worse, better = result_of(DATA, right(12), name="x"), result_of(DATA, right(18), name="y")
    (found,) = compare(run_of(worse, better, failed))
    assert (found.test, found.pairing, found.first, found.pairs) == (
        "McNemar",
        "image",
        "y + lda",
        20,
    )
    assert (found.difference, found.p_value) == pytest.approx((0.3, 2 / 2**6))


def test_repeats_get_the_corrected_t_test():
    first = result_of(DATA, right(18), right(15), right(19), name="x", train_size=40)
    second = result_of(DATA, right(12), right(14), right(15), name="y", train_size=40)
    (found,) = compare(run_of(first, second))
    assert (found.test, found.pairing) == ("corrected resampled t-test", "split")
    assert found.p_value == pytest.approx(corrected_t(np.array([6, 1, 4]) / 20, 0.5))


def test_grids_are_paired_by_value_and_the_best_pays_for_its_selection():
    results = [
        result_of(DATA, right(2 * n + lead), reducer=setting(name, n_components=n))
        for name, lead, grid in [("pca", 0, range(1, 9)), ("lle", 1, range(9, 1, -1))]
        for n in grid
    ]
    *against_best, paired = compare(run_of(*results))
    assert (paired.pairing, paired.first, paired.pairs) == ("n_components", "d + lle + lda", 7)
    assert (paired.difference, paired.p_value) == pytest.approx((0.05, 2 / 2**7))
    assert {c.first for c in against_best} == {"d + lle(n_components=9) + lda"}
    assert against_best[-1].p_holm == pytest.approx(120 * against_best[-1].p_value)


def test_several_data_sets_are_paired():
    sets = [data_of(DATA.labels, name=str(number)) for number in range(6)]
    results = [
        result_of(data, right(10 + lead * (place + 1)), name=name)
        for place, data in enumerate(sets)
        for name, lead in [("x", 0), ("y", 1)]
    ]
    found = compare(run_of(*results))[-1]
    assert (found.pairing, found.dataset, found.first) == ("data set", None, "y + lda")
    assert found.p_value == pytest.approx(2 / 2**6)
