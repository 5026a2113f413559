import warnings

import numpy as np
import pytest
from sklearn import decomposition, manifold, neighbors
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_swiss_roll
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import StandardScaler

import texloom
from texloom.reducers import LLE, PCA, Isomap, LaplacianEigenmaps, reduce_together

pytestmark = pytest.mark.filterwarnings("ignore:the graph of nearest neighbours is split")

ROLL = make_swiss_roll(260, noise=0.3, random_state=0)[0]
BLOBS, BLOB_LABELS = make_blobs(260, 30, centers=5, random_state=0)


def assert_equal_up_to_sign(ours, theirs):
    assert ours * np.sign((ours * theirs).sum(axis=0)) == pytest.approx(theirs, abs=1e-6)


def both(reducer, rows, split=200):
    return np.vstack([reducer.fit_transform(rows[:split]), reducer.transform(rows[split:])])


@pytest.mark.filterwarnings("ignore:The number of connected", "ignore:Changing the sparsity")
@pytest.mark.parametrize(
    ("ours", "theirs", "rows", "split"),
    [
        (PCA(), decomposition.PCA(), BLOBS, 200),
        (PCA(), decomposition.PCA(), BLOBS, 12),
        (Isomap(n_neighbors=7), manifold.Isomap(n_neighbors=7), ROLL, 200),
        (Isomap(n_neighbors=4), manifold.Isomap(n_neighbors=4), BLOBS, 200),
        (LLE(n_neighbors=9), manifold.LocallyLinearEmbedding(n_neighbors=9), ROLL, 200),
    ],
)
def test_coordinates_are_scikit_learns(ours, theirs, rows, split):
    scaled = StandardScaler().fit(rows[:split]).transform(rows)
    expected = both(theirs.set_params(n_components=3), scaled, split)
    assert_equal_up_to_sign(both(ours.set_params(n_components=3), rows, split), expected)


def test_eigenmaps_are_the_spectral_embedding_of_the_heat_kernel():
    graph = neighbors.kneighbors_graph(ROLL, 10, mode="distance")
    graph.data = np.exp(-(graph.data**2) / (2 * 4.0**2))
    expected = manifold.spectral_embedding(graph.maximum(graph.T), n_components=3, random_state=0)
    ours = LaplacianEigenmaps(n_components=3, n_neighbors=10, sigma=4, standardize=False)
    assert_equal_up_to_sign(ours.fit_transform(ROLL), expected)


def test_nystrom_puts_a_new_row_where_a_fit_would():
    ours = LaplacianEigenmaps(n_components=2, n_neighbors=15)
    extended, fitted = both(ours, ROLL, 240)[240:], ours.fit_transform(ROLL)[240:]
    assert abs(np.corrcoef(extended[:, 0], fitted[:, 0])[0, 1]) > 0.95


def test_auto_keeps_95_per_cent_of_the_variance():
    expected = decomposition.PCA(0.95).fit(StandardScaler().fit_transform(BLOBS)).n_components_
    assert PCA().fit_transform(BLOBS).shape[1] == LLE().fit(BLOBS).n_components_ == expected
    angle = np.linspace(0, 5, 100)
    arc = np.column_stack([np.cos(angle), np.sin(angle)])
    assert (PCA().fit(arc).n_components_, Isomap().fit(arc).n_components_) == (2, 1)


def test_shared_fits_give_exactly_the_numbers_of_separate_ones(monkeypatch):
    names = ["pca", "isomap", "lle", "laplacian_eigenmaps"]
    grid = [texloom.reducer(name, n_components=n) for name in names for n in (1, 7, 20, "auto")]
    grid += [LLE(n_components=2, n_neighbors=4), PCA(n_components=2, standardize=False)]
    grid += [texloom.reducer("none"), LinearDiscriminantAnalysis()]
    train, labels, test = BLOBS[:100], BLOB_LABELS[:100], BLOBS[100:]
    fits, learn = [], PCA.learn
    monkeypatch.setattr(PCA, "learn", lambda self, view: fits.append(1) or learn(self, view))
    shared = reduce_together(grid, train, labels, test)
    assert len(fits) == 4
    for reducer, (reduced_train, reduced_test) in zip(map(clone, grid), shared, strict=True):
        assert np.array_equal(reduced_train, reducer.fit_transform(train, labels))
        assert np.array_equal(reduced_test, reducer.transform(test))


def test_a_failure_leaves_the_others_their_results():
    grid = [PCA(n_components=4), PCA(n_components=2), Isomap(n_neighbors=50)]
    too_wide, fine, too_few = reduce_together(grid, ROLL[:50], np.zeros(50), ROLL[50:])
    assert "n_components=4 is too many" in str(too_wide)
    assert fine[1].shape == (210, 2)
    assert "n_neighbors=50 needs more images" in str(too_few)


@pytest.mark.parametrize(
    ("name", "outcome"), [("isomap", "joined"), ("lle", "apart"), ("laplacian_eigenmaps", "apart")]
)
def test_a_split_graph_is_reported(name, outcome):
    rows = np.random.default_rng(0).normal(size=(40, 3))
    reducer = texloom.reducer(name, n_components=2, n_neighbors=8)
    with warnings.catch_warnings(action="error"):
        reducer.fit(rows)
    rows[20:] += 100
    with pytest.warns(UserWarning, match=f"split.*{outcome}"):
        reducer.fit(rows)
