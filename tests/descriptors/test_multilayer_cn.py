import itertools
import multiprocessing
import signal
import threading
import time

import numpy as np
import pytest

import texloom
from pictures import texture
from reference import multilayer_cn as reference
from texloom.errors import ParameterError, TexloomError


def multilayer(**parameters):
    return texloom.descriptor("multilayer_cn", **parameters)


def masked(image, seed=1):
    hidden = texture(*image.shape[:2], 1, seed=seed) < 100
    return np.ma.array(image, mask=np.broadcast_to(hidden, image.shape))


def named(descriptor, image):
    row = descriptor.fit([image]).describe(image)
    return dict(zip(descriptor.get_feature_names_out(), row, strict=True))


@pytest.mark.parametrize(
    ("shape", "radius", "threshold"),
    [
        ((13, 21, 1), 10, 0.1),
        ((17, 9, 2), 1, 8 / 256),
        ((11, 15, 3), 4, 0.08),
        ((7, 19, 4), 2.5, 0),
        ((5, 11, 5), 10, 0.05),
    ],
)
@pytest.mark.parametrize("network", "NWB")
def test_counts_are_those_of_igraph(simd_level, shape, radius, threshold, network):
    for image in texture(*shape), masked(texture(*shape)):
        graph = reference.graph(image, radius, threshold, network)
        degree = np.array(graph.degree())
        clustering = np.array(graph.transitivity_local_undirected(mode="zero"))
        found = multilayer().vertex_measures(image, radius, threshold, network)
        assert found.degree.shape == shape
        np.testing.assert_array_equal(found.degree.ravel(), degree)
        triangles = np.rint(clustering * degree * (degree - 1) / 2)
        np.testing.assert_array_equal(found.triangles.ravel(), triangles)
        np.testing.assert_allclose(found.clustering.ravel(), clustering, atol=1e-12)


@pytest.mark.parametrize("network", "NWB")
def test_the_sparse_matrix_holds_the_weights(network):
    for image in texture(9, 14), masked(texture(9, 14, 4)):
        found = multilayer().adjacency(image, 2.5, 0.05, network)
        expected = reference.matrix(image, 2.5, 0.05, network)
        assert found.nnz == expected.nnz > 0
        np.testing.assert_array_equal(found.toarray(), expected.toarray())


@pytest.mark.parametrize("per_layer", [False, True])
def test_each_name_has_its_feature(per_layer):
    image, thresholds = masked(texture(15, 18)), [0.1, 0.02]
    found = named(multilayer(radii=[1, 2.5], thresholds=thresholds, per_layer=per_layer), image)
    groups = {"red_": 0, "green_": 1, "blue_": 2} if per_layer else {"": slice(None)}
    measures = [*itertools.product(["degree", "clustering"], ["mean", "std", "energy", "entropy"])]
    expected = {}
    for network, radius, step in itertools.product("NWB", [1, 2.5], [1, 2]):
        counts = reference.counts(image, radius, thresholds[step - 1], network)
        counts = np.reshape(counts, (2, *image.shape))[:, ~image.mask[..., 0]]
        for group, layers in groups.items():
            values = reference.statistics(*counts[..., layers].reshape(2, -1))
            for (measure, statistic), value in zip(measures, values, strict=True):
                if (network, radius, measure) != ("W", 1, "clustering"):
                    expected[f"{network}_r{radius}_t{step}_{group}{measure}_{statistic}"] = value
    assert list(found) == list(expected)
    assert found == pytest.approx(expected, abs=1e-9)


def test_the_defaults_give_1400_features_and_grey_gives_w_alone():
    assert len(named(multilayer(), texture(9, 9))) == 1400
    grey = named(multilayer(networks=["B"]), texture(9, 9, None))
    assert len(grey) == 440
    assert {name[0] for name in grey} == {"W"}


def test_features_have_the_same_bits_at_any_level_and_thread_count(simd_level):
    image, parameters = masked(texture(140, 270)), {"radii": [2], "thresholds": [0.02, 0.1]}
    rows = [multilayer(n_jobs=threads, **parameters).describe(image) for threads in (1, 2, 5)]
    texloom._core.use_simd_level(texloom._core.simd_levels()[0])
    assert all(np.array_equal(row, multilayer(**parameters).describe(image)) for row in rows)


@pytest.mark.parametrize("prepare", [np.asarray, masked])
def test_learned_thresholds_end_where_their_rule_says(prepare):
    images = [prepare(texture(20, 23, seed=seed)) for seed in range(3)]
    weights = np.concatenate([reference.edges(image, 1, 0)[2] for image in images])
    vertices = sum(np.ma.count(image) for image in images)
    bins = np.minimum(256 * weights, 255).astype(int)
    ends = {
        "coverage": np.quantile(bins, 0.9, method="inverted_cdf"),
        "mean_degree": next(t for t in range(256) if 2 * (weights > t / 256).sum() <= vertices),
    }
    assert len(set(ends.values())) == 2
    for upper_limit, last in ends.items():
        found = multilayer(thresholds=5, upper_limit=upper_limit).fit(images).thresholds_
        np.testing.assert_allclose(256 * found, np.linspace(np.bincount(bins).argmax(), last, 5))


@pytest.mark.parametrize("upper_limit", ["coverage", "mean_degree"])
@pytest.mark.parametrize(
    "image",
    [
        np.zeros((9, 9, 3), np.uint8),
        np.full((9, 9, 3), 255, np.uint8),
        np.full((1, 1), 7, np.uint8),
        (np.indices((9, 9)).sum(axis=0) % 2 * 255).astype(np.uint8),
    ],
    ids=["black", "white", "one pixel", "chessboard"],
)
def test_flat_and_saturated_images_get_distinct_thresholds(image, upper_limit):
    descriptor = multilayer(radii=[1, 2], upper_limit=upper_limit).fit([image])
    assert 0 <= descriptor.thresholds_[0] < descriptor.thresholds_[-1] < 1
    assert np.diff(descriptor.thresholds_).min() >= 1 / 256 - 1e-12
    assert np.isfinite(descriptor.describe(image)).all()


def test_a_network_without_edges_has_energies_of_one():
    found = named(multilayer(radii=[2], thresholds=[0.5]), np.full((9, 9, 3), 80, np.uint8))
    assert found == {name: float(name.endswith("energy")) for name in found}


def test_a_merged_descriptor_has_the_features_of_both():
    image = texture(12, 12)
    both = multilayer(radii=[3, 1], networks=["B"]), multilayer(radii=[2], networks=["W"])
    merged = named(both[0].merged_with(both[1]), image)
    for one in both:
        assert named(one, image).items() <= merged.items()


@pytest.mark.parametrize(
    "other", [{"thresholds": 4}, {"per_layer": True}, {"radii": [25], "networks": ["W"]}]
)
def test_descriptors_that_differ_or_would_be_slower_do_not_merge(other):
    assert multilayer().merged_with(multilayer(**other)) is None


@pytest.mark.parametrize(
    ("parameters", "bands", "message"),
    [
        ({"radii": [33]}, 1, "radii.*32"),
        ({"radii": [0.5]}, 1, "radii.*1"),
        ({"thresholds": 257}, 1, "thresholds.*256"),
        ({"thresholds": [1.0]}, 1, "thresholds"),
        ({"networks": ["X"]}, 3, "networks"),
        ({"radii": [21]}, 3, "4118 neighbours.*limit.*4096.*smaller radii"),
        ({"radii": [6], "thresholds": [0.1]}, 37, "37 layers.*fewer bands"),
    ],
)
def test_limits_are_refused_by_name(parameters, bands, message):
    with pytest.raises(ParameterError, match=message):
        multilayer(**parameters).fit_transform([texture(4, 4, bands)])


def test_single_networks_have_limits_too():
    with pytest.raises(ParameterError, match="smaller radii"):
        multilayer().vertex_measures(texture(4, 4), 21, 0.1)
    with pytest.raises(TexloomError, match=r"50,000,000.*crop the image"):
        multilayer().adjacency(np.zeros((230, 230, 3), np.uint8), 6, 0.1)


@pytest.mark.parametrize("name", ["vistex", "outex13"])
def test_real_images_agree_with_the_definition_at_learned_thresholds(data, name):
    images = [texloom.read_image(p)[:19, :23] for p in texloom.find_images(data / name)[::200]]
    descriptor = multilayer().fit(images)
    found = dict(
        zip(descriptor.get_feature_names_out(), descriptor.describe(images[1]), strict=True)
    )
    for network, radius, step in itertools.product("NWB", [2, 6], [1, 4, 10]):
        counts = reference.counts(images[1], radius, descriptor.thresholds_[step - 1], network)
        ours = [v for key, v in found.items() if key.startswith(f"{network}_r{radius}_t{step}_")]
        np.testing.assert_allclose(ours, reference.statistics(*counts), rtol=0, atol=1e-9)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_a_call_that_would_take_minutes(threads):
    descriptor = multilayer(radii=[20], thresholds=np.linspace(0, 0.01, 200), n_jobs=threads)
    image, timer = texture(256, 256), threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    before, began = signal.signal(signal.SIGINT, signal.default_int_handler), time.monotonic()
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            descriptor.describe(image)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)
    assert time.monotonic() - began < 30


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_use_threads():
    descriptor, image = multilayer(radii=[1, 2], thresholds=[0.02, 0.1], n_jobs=2), texture()
    expected = descriptor.describe(image)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found = pool.apply_async(descriptor.describe, [image]).get(timeout=60)
    np.testing.assert_array_equal(found, expected)
