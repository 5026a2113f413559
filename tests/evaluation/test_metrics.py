"""The metrics, scaling and whitening, against scikit-learn and exact algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as theirs
from sklearn.calibration import calibration_curve

from texloom.base.scaling import Whitening, principal_axes, scaling
from texloom.evaluation import metrics
from texloom.evaluation.folds import cluster_folds


@pytest.mark.parametrize("seed", range(3))
def test_scores_of_labels_are_scikit_learns(seed):
    truth, predicted = np.random.default_rng(seed).integers(5, size=(2, 200))
    counts = metrics.confusion(truth, predicted, 5)
    assert_allclose(counts, theirs.confusion_matrix(truth, predicted))
    for ours, name in [
        (metrics.recall, "recall"),
        (metrics.precision, "precision"),
        (metrics.iou, "jaccard"),
    ]:
        assert_allclose(
            ours(counts), getattr(theirs, f"{name}_score")(truth, predicted, average=None)
        )


@pytest.mark.parametrize("digits", [1, 8])
def test_curves_are_scikit_learns_with_and_without_ties(digits):
    random = np.random.default_rng(digits)
    scores = random.random(300).round(digits)
    positive = random.random(300) < scores
    curve = metrics.Curve.of(positive, scores)
    assert curve.auc == pytest.approx(theirs.roc_auc_score(positive, scores))
    assert curve.average_precision == pytest.approx(
        theirs.average_precision_score(positive, scores)
    )
    assert metrics.Curve.of(scores < 2, scores).auc is None


def test_the_calibration_curve_is_scikit_learns():
    confidence, draws = np.random.default_rng(0).random((2, 500))
    found = metrics.Reliability.of(draws < confidence, confidence)
    assert_allclose(
        [found.accuracy, found.confidence],
        calibration_curve(draws < confidence, confidence, n_bins=10, strategy="uniform"),
    )


def test_a_constant_feature_is_ignored_or_kept_as_asked():
    rows = np.array([[0.0, 5, 0], [4, 5, 4]])
    assert scaling(rows)[1].tolist() == [0.5, 0, 0.5]
    assert scaling(rows, constant="keep")[1].tolist() == [0.5, 0.5, 0.5]


@pytest.mark.parametrize("shape", [(300, 12), (300, 200), (20, 200)])
def test_principal_axes_are_the_singular_vectors(shape):
    rows = np.random.default_rng(0).normal(size=shape) * 0.7 ** np.arange(shape[1])
    squares, axes = principal_axes(rows, 5)
    _, values, vectors = np.linalg.svd(rows, full_matrices=False)
    assert_allclose(squares, values[:5] ** 2 / len(rows), rtol=1e-4)
    assert_allclose(np.abs(axes @ vectors[:5].T), np.eye(5), atol=1e-2)


def test_whitened_distances_are_mahalanobis_distances():
    random = np.random.default_rng(0)
    rows = random.normal(size=(50, 6)) @ random.normal(size=(6, 6))
    covariance = rows.T @ rows / len(rows)
    expected = 0.3 * rows @ np.linalg.inv(covariance + 0.3 * np.eye(6)) @ rows.T
    for whiten in Whitening.of_residuals(rows, 0.3), Whitening.of_covariance(covariance, 0.3):
        assert_allclose(whiten(rows) @ whiten(rows).T, expected, atol=1e-9)


def test_cluster_folds_hold_out_hidden_specimens_and_whole_groups():
    random = np.random.default_rng(0)
    specimen = np.arange(12).repeat(20)
    rows = 30 * random.normal(size=(12, 8))[specimen] + random.normal(size=(240, 8))
    tests = cluster_folds(rows, specimen // 4, np.arange(240) // 2)
    assert sorted(np.concatenate(tests)) == list(range(240))
    assert [np.bincount(specimen[test])[np.unique(specimen[test])].tolist() for test in tests] == [
        [20] * 3
    ] * 4
    assert cluster_folds(rows, specimen // 4, specimen) == []
