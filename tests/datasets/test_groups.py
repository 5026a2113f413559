import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from texloom.datasets.groups import join


@pytest.mark.parametrize("links", [0, 1, 60, 150, 1000])
def test_joined_groups_are_scipys_connected_components(links):
    pairs = np.random.default_rng(links).integers(200, size=(links, 2))
    graph = coo_array((np.ones(links), tuple(pairs.T)), shape=(200, 200))
    assert join(200, pairs.tolist()).tolist() == connected_components(graph, False)[1].tolist()


def test_a_long_chain_in_any_order_is_one_group():
    order = np.random.default_rng(0).permutation(5000)
    assert not join(5000, np.column_stack([order[:-1], order[1:]]).tolist()).any()
