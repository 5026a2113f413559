"""Confidence and novelty, on Gaussian classes from which fresh rows can be drawn at will."""

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

import texloom
from texloom import Model, TexloomError
from texloom.plugins import builtin

LBP = texloom.descriptor("lbp")
WIDTH = 10


def draw(means, each, seed):
    labels = np.repeat(np.arange(len(means)), each)
    return means[labels] + np.random.default_rng(seed).normal(size=(len(labels), WIDTH)), labels


@pytest.mark.parametrize("classifier", [*builtin.texloom_classifiers(), RidgeClassifier()], ids=str)
def test_the_confidence_is_the_share_that_is_right(classifier):
    if classifier == "mlp":
        classifier = texloom.classifier("mlp", max_iter=20, learning_rate_init=0.03)
    means = 2 * np.eye(4, WIDTH)
    model = Model.fit(LBP, *draw(means, 150, 0), classifier=classifier, folds=5, cautious=False)
    rows, labels = draw(means, 1000, 1)
    found = model.predict_rows(rows)
    fifths = np.array_split(np.argsort(found.confidence), 5)
    right = [np.mean(found.labels[part] == labels[part]) for part in fifths]
    assert right == pytest.approx([found.confidence[part].mean() for part in fifths], abs=0.09)
    assert right[-1] - right[0] > 0.35
    assert model.evaluation.accuracy == pytest.approx(np.mean(right), abs=0.05)


def specimens(seeds):
    """Ten classes, whose specimens differ from each other far more than their images do."""
    means = np.vstack([draw(3 * np.eye(WIDTH), 1, seed)[0] for seed in seeds])
    rows, codes = draw(4 * means, 10, seeds[0])
    return rows, codes % WIDTH


def test_held_out_clusters_foretell_new_specimens_and_temper_their_confidence():
    rows, labels = specimens(range(4))
    model, plain = (Model.fit(LBP, rows, labels, folds=5, cautious=c) for c in (None, False))
    new, truth = specimens(range(10, 40))
    found = model.predict_rows(new)
    accuracy = np.mean(found.labels == truth)
    assert model.evaluation.accuracy > accuracy + 0.2
    assert model.evaluation.cautious_accuracy == pytest.approx(accuracy, abs=0.15)
    assert "same specimens" in model.evaluation.summary()
    assert "specimens" not in plain.evaluation.summary()
    assert found.confidence.mean() < plain.predict_rows(new).confidence.mean() - 0.03


def test_probabilities_agree_with_the_label_the_confidence_and_the_runner_up():
    means = 2 * np.eye(4, WIDTH)
    found = Model.fit(LBP, *draw(means, 40, 0), folds=3).predict_rows(draw(2 * means, 200, 1)[0])
    ranked = np.argsort(-found.probabilities + 1e-12 * (np.arange(4) != found.codes[:, None]))
    sure = found.confidence > 0.26
    assert found.probabilities.sum(axis=1) == pytest.approx(1)
    assert found.probabilities.max(axis=1) == pytest.approx(np.maximum(found.confidence, 0.25))
    assert (ranked[sure, :2] == np.column_stack([found.codes, found.runner_up_codes])[sure]).all()


def test_a_row_between_clean_classes_is_not_confident():
    means = 10 * np.eye(2, WIDTH)
    model = Model.fit(LBP, *draw(means, 50, 0))
    assert model.evaluation.accuracy == 1
    typical, between = model.predict_rows([means[0], means.mean(axis=0)]).confidence
    assert between < 0.6 < 0.95 < typical < 1


def test_meaningless_labels_score_at_chance():
    wide = texloom.descriptor("lbp", mapping="plain")
    rows = np.random.default_rng(0).normal(size=(400, 256))
    model = Model.fit(wide, rows[:120], np.arange(120) % 3, folds=5)
    assert model.evaluation.balanced_accuracy < 0.45
    assert model.predict_rows(rows[120:]).confidence.mean() < 0.45


@pytest.mark.parametrize(("classes", "each"), [(2, 10), (2, 200), (6, 8), (6, 60)])
def test_new_classes_are_flagged_and_known_ones_seldom(classes, each):
    means = 12 * np.eye(classes + 1, WIDTH)
    alarms, found = [], []
    for seed in range(4):
        model = Model.fit(LBP, *draw(means[:-1], each, seed))
        rows, labels = draw(means, 300, 99)
        novel = model.predict_rows(rows).novel
        alarms.append(novel[labels < classes].mean())
        found.append(novel[labels == classes].mean())
    assert np.mean(alarms) < 0.04
    assert np.mean(found) > 0.9


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (np.ones((4, 3)), list("aabb"), "10 features"),
        (np.full((4, WIDTH), np.nan), list("aabb"), "row 0"),
        (np.eye(4, WIDTH), list("aab"), "as many labels"),
        (np.ones((2001, WIDTH)), range(2001), "limit is 2,000"),
        (np.eye(4, WIDTH), list("aaaa"), "two classes"),
        (np.eye(4, WIDTH), ["a", None, "b", "b"], "no value for image 1"),
    ],
)
def test_a_bad_table_is_explained(rows, labels, message):
    with pytest.raises(TexloomError, match=message):
        Model.fit(LBP, rows, labels)


def test_the_runner_up_is_never_likelier_than_the_label():
    means = 3 * np.eye(4, WIDTH)
    model = Model.fit(LBP, *draw(means, 40, 0), folds=3)
    found = model.predict_rows(np.vstack([draw(means, 10, 1)[0], np.full(WIDTH, 50)]))
    second, sure = found.columns()["runner_up_probability"], found.confidence > 0.5
    assert 0 < second[-1] <= found.confidence[-1] < 0.1
    assert (second <= found.confidence).all()
    assert second[sure] == pytest.approx(np.sort(found.probabilities[sure])[:, -2])
