"""The settings at which descriptors are timed, and their peers.

A peer takes an image, does what can be done beforehand, and returns the call to time. Where no
library has a descriptor, its peer is the vectorised version that the tests compare it with.
"""

import functools
import importlib
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

import texloom
from measure import race

sys.path.append(str(Path(__file__).parents[1] / "tests"))

Call = Callable[[], object]


@dataclass(frozen=True)
class Sample:
    """A call that does only a share of a peer's work."""

    call: Call
    share: float

    def __call__(self) -> object:
        return self.call()


@dataclass(frozen=True)
class Setting:
    name: str
    peers: Mapping[str, Callable[[np.ndarray], Call]]
    parameters: Mapping[str, object] = field(default_factory=dict)
    bands: int = 1

    @property
    def title(self) -> str:
        return " ".join([f"`{self.name}`", *(f"{k}={v}" for k, v in self.parameters.items())])

    def fitted(self, image: np.ndarray, n_jobs: int = 1) -> texloom.Descriptor:
        return texloom.descriptor(self.name, n_jobs=n_jobs, **self.parameters).fit([image])

    def calls(self, image: np.ndarray) -> dict[str, Call]:
        """Those of the peers that are installed."""
        found = {}
        for name, peer in self.peers.items():
            try:
                found[name] = peer(image)
            except ImportError as error:
                say_skipped(error.name)
        return found


@functools.cache
def say_skipped(module: str) -> None:
    print(f"{module} is not installed, so the peers that need it are skipped", file=sys.stderr)


def against(
    ours: Call, peers: Mapping[str, Call], seconds: float
) -> tuple[float, dict[str, float]]:
    """Our time, and each peer's."""
    best = race({"texloom": ours, **peers}, seconds)
    return best["texloom"], {k: best[k] / getattr(call, "share", 1) for k, call in peers.items()}


def reference(name: str):
    return importlib.import_module(f"reference.{name}")


def numpy_version(name: str, bands: int = 1, **parameters: object) -> Setting:
    def peer(image):
        module = reference(name)
        if name == "sgf" and len(image) > 512:
            # All thresholds take up to a minute, so an even sample of them is timed.
            some = module.THRESHOLDS[8::17]
            return Sample(partial(module.curves, image, None, some), len(some) / 255)
        return partial(module.describe, image, **parameters)

    return Setting(name, {"numpy": peer}, parameters, bands)


def multilayer(radius: int, threshold: float) -> Setting:
    """igraph only finds the clustering, of a graph that is built beforehand."""

    def igraph(image):
        graph = reference("multilayer_cn").graph(image, radius, threshold)
        return partial(graph.transitivity_local_undirected, mode="zero")

    parameters = {"radii": [radius], "thresholds": [threshold], "networks": ["N"]}
    return Setting("multilayer_cn", {"igraph": igraph}, parameters, bands=3)


def matrices(image, levels=8):
    """Co-occurrence peers get the image already quantised."""
    from skimage.feature import graycomatrix

    angles, quantised = np.radians([0, 45, 90, 135]), image // (256 // levels)
    return partial(graycomatrix, quantised, [1], angles, levels, symmetric=True, normed=True)


def haralick(levels: int) -> Setting:
    def cp_measure(image):
        from cp_measure.core.numba._texture import DELTAS_2D, haralick_object

        call = partial(haralick_object, image[None] // (256 // levels), DELTAS_2D)
        call()  # Compiles it.
        return call

    def mahotas(image):
        from mahotas.features import haralick

        return partial(haralick, (image // (256 // levels)).astype(np.intc), return_mean=True)

    def scikit_image(image):
        from skimage.feature import graycoprops

        count = matrices(image, levels)
        names = ("ASM", "contrast", "correlation", "variance", "homogeneity", "entropy")
        return lambda: list(map(partial(graycoprops, count()), names))

    peers = {
        "cp-measure": cp_measure,
        "mahotas": mahotas,
        "scikit-image (6 features)": scikit_image,
    }
    return Setting("haralick", peers, {"levels": levels})


def lbp(points: int, radius: int) -> Setting:
    """Peers only label the pixels; texloom also counts the labels."""

    def scikit_image(image):
        from skimage.feature import local_binary_pattern

        return partial(local_binary_pattern, image, points, radius, "uniform")

    def fastlbp(image):
        import fastlbp

        return partial(fastlbp.lbp.uniform_lbp_uint8, image, points, radius)

    peers = {"scikit-image": scikit_image, "fastlbp": fastlbp}
    return Setting("lbp", peers, {"points": points, "radius": radius})


def opencv():
    import cv2

    cv2.setNumThreads(1)
    return cv2


def hog(pooling: str) -> Setting:
    def with_opencv(image):
        window = (len(image) // 8 * 8,) * 2
        return partial(opencv().HOGDescriptor(window, (16, 16), (8, 8), (8, 8), 9).compute, image)

    def scikit_image(image):
        from skimage.feature import hog

        return partial(hog, image, cells_per_block=(2, 2))

    return Setting(
        "hog", {"OpenCV": with_opencv, "scikit-image": scikit_image}, {"pooling": pooling}
    )


def first_order(name: str, bands: int) -> Setting:
    def statistics(histograms):
        shares = histograms / histograms.sum(axis=1, keepdims=True)
        mean = shares @ np.arange(256)
        moments = [(shares * (np.arange(256) - mean[:, None]) ** k).sum(axis=1) for k in (2, 3, 4)]
        return mean, moments, -(shares * np.log(shares + (shares == 0))).sum(axis=1)

    def with_opencv(image):
        count = partial(opencv().calcHist, [image], mask=None, histSize=[256], ranges=[0, 256])
        return lambda: statistics(np.array([count([band]).ravel() for band in range(bands)]))

    def with_numpy(image):
        layers = image.reshape(-1, bands).T
        return lambda: statistics(np.array([np.bincount(layer, minlength=256) for layer in layers]))

    return Setting(name, {"OpenCV": with_opencv, "numpy": with_numpy}, bands=bands)


def joined(*members: Setting) -> Setting:
    """The peer runs scikit-image's version of each member."""

    def scikit_image(image):
        calls = [next(p for k, p in m.peers.items() if "scikit" in k)(image) for m in members]
        return lambda: [call() for call in calls]

    return Setting("concat", {"scikit-image": scikit_image})


def middle(image):
    top = len(image) // 2 - 16
    return lambda: image[top : top + 32, top : top + 32].astype(float).ravel()


def gabor(image):
    from scipy.signal import fftconvolve
    from skimage.filters import gabor_kernel

    waves = [gabor_kernel(1 / w, a * np.pi / 4) for w in (3, 6, 12, 24) for a in range(4)]
    responses = (partial(fftconvolve, image.astype(np.float32), w, "same") for w in waves)
    return partial(energies, list(responses))


def laws(image):
    vectors = [[1, 4, 6, 4, 1], [-1, -2, 0, 2, 1], [-1, 0, 2, 0, -1], [-1, 2, 0, -2, 1]]
    vectors = np.array([*vectors, [1, -4, 6, -4, 1]], np.float32)
    convolve = partial(opencv().sepFilter2D, image, opencv().CV_32F)
    return partial(energies, [partial(convolve, a, b) for a in vectors for b in vectors][1:])


def energies(filters):
    return [(one.mean(), one.std()) for one in (np.abs(call()) for call in filters)]


_GLCM = Setting("glcm", {"scikit-image": matrices})

SETTINGS = {
    settings[0].name: settings
    for settings in [
        [numpy_version("ring_cn", bands=3)],
        [multilayer(2, 0.08)],
        [numpy_version("gray_cn")],
        [numpy_version("multiscale_cn", bands=3, thresholds=[0.04, 0.01, 0.003])],
        [numpy_version("edge_region")],
        [numpy_version("fuzzy_entropy")],
        [_GLCM],
        [haralick(256), haralick(32)],
        [lbp(8, 1), lbp(24, 3)],
        [hog("mean"), hog("concatenate")],
        [first_order("color_stats", 3), first_order("color_stats", 1)],
        [first_order("histogram_stats", 1)],
        [Setting("patches", {"numpy": middle})],
        [numpy_version("mrsar")],
        [numpy_version("sgf")],
        [Setting("radiomics", {})],
        [Setting("gabor_energy", {"scikit-image": gabor})],
        [Setting("laws_energy", {"OpenCV": laws})],
        [joined(_GLCM, haralick(256), hog("mean"), lbp(8, 1))],
    ]
}
"""For each descriptor, the usual setting first."""
