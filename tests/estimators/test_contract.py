import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.random_projection import GaussianRandomProjection
from sklearn.utils.estimator_checks import check_estimator

import texloom
from texloom import persistence
from texloom.base.estimator import Refitted
from texloom.plugins import builtin

pytestmark = pytest.mark.filterwarnings("ignore:the graph of nearest neighbours is split")

KINDS = dict.fromkeys(builtin.texloom_reducers(), texloom.reducer)
KINDS |= dict.fromkeys(builtin.texloom_classifiers(), texloom.classifier)
QUICK = {"mlp": {"max_iter": 20, "learning_rate_init": 0.03, "hidden_layer_sizes": 20}}
QUICK["random_forest"] = {"n_estimators": 5}


@pytest.fixture(params=KINDS)
def component(request):
    return KINDS[request.param](request.param, **QUICK.get(request.param, {}))


def output(model, rows):
    return model.transform(rows) if hasattr(model, "transform") else model.predict_proba(rows)


def test_scikit_learns_checks(component):
    check_estimator(component, on_skip=None)


def test_a_saved_model_gives_the_same_numbers(component):
    rng = np.random.default_rng(0)
    rows, new = rng.normal(size=(40, 6)), rng.normal(size=(9, 6))
    component.fit(rows, np.array(["a", "é", "007", "d"] * 10, dtype=object))
    loaded = persistence.unpack(
        persistence.from_bytes(persistence.to_bytes(persistence.pack(component)), "model")
    )
    assert output(loaded, new) == pytest.approx(output(component, new), rel=1e-12)
    if hasattr(component, "predict"):
        assert list(loaded.predict(new)) == list(component.predict(new))


@pytest.mark.parametrize("rows", [np.ones((6, 3)), np.eye(6, 50), [[2]] * 3 + [[5]] * 3])
def test_degenerate_tables_give_finite_numbers(component, rows):
    component.fit(rows, list("aaabbc"))
    assert np.isfinite(output(component, np.vstack([rows, np.add(rows, 1e6)]))).all()


def test_nan_is_refused(component):
    with pytest.raises(texloom.TexloomError, match="row 2, column 1 is nan"):
        component.fit([[1, 2], [3, 4], [5, np.nan]], [0, 1, 1])


@pytest.mark.parametrize("plain", [RandomForestClassifier(5), GaussianRandomProjection(2)])
def test_a_plain_estimator_is_refitted_on_loading(plain):
    rows, new = np.random.default_rng(0).normal(size=(2, 20, 4))
    fitted = Refitted(estimator=plain).fit(rows, list("ab") * 10)
    saved = persistence.from_bytes(persistence.to_bytes(fitted.get_state()), "model")
    loaded = Refitted(estimator=plain).set_state(saved)
    assert np.array_equal(output(loaded, new), output(fitted, new))


@pytest.mark.slow
def test_lda_and_pca_import_no_trainer():
    script = (
        "import sys, texloom; texloom.classifier('lda'); texloom.reducer('pca');"
        "print([m for m in ('metrics', 'decomposition', 'svm') if 'sklearn.' + m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
