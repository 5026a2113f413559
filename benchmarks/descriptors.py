"""A descriptor against each of its peers, in batches, on two threads, and in memory.

python benchmarks/descriptors.py [NAME...]
"""

import subprocess
import sys
from functools import partial

import numpy as np

import texloom
from generated import batch
from measure import duration, main, picture, race, table, times
from peers import SETTINGS, Setting, against, reference
from texloom.descriptors.base import KernelDescriptor
from texloom.features import Extractor

SECONDS = 0.2

# How far describing an image raises a fresh process's peak. It needs Linux.
RISE = r"""
import re, numpy as np, texloom
peak = lambda: int(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1]) / 1024
image = np.random.default_rng(0).integers(0, 256, {shape}, np.uint8)
descriptor = texloom.descriptor({name!r}, n_jobs=2, **{parameters})
descriptor.describe(image[:64, :64])
before = peak()
descriptor.describe(image)
print(peak() - before)
"""


def beside_peers(setting: Setting):
    for side in (128, 2048):
        image = picture(side, setting.bands)
        # An edge list of the larger image would not fit in memory.
        calls = {} if setting.name == "multilayer_cn" and side > 128 else setting.calls(image)
        ours, theirs = against(partial(setting.fitted(image).describe, image), calls, SECONDS)
        cells = {name: f"{duration(t)} ({times(t / ours)})" for name, t in theirs.items()}
        yield f"{side}²", duration(ours), *(cells.get(name, "") for name in setting.peers)


def at_scale(setting: Setting):
    stack = batch(10_000, 32, setting.bands)
    descriptor = setting.fitted(stack[0])
    calls = {
        "as a stack": partial(descriptor.transform, stack),
        "as a list": partial(descriptor.transform, [image.squeeze().copy() for image in stack]),
    }
    if isinstance(descriptor, KernelDescriptor):
        kernel = Extractor.of(descriptor).descriptor.kernel(setting.bands)
        calls["bare kernel"] = partial(kernel.describe, [texloom.Stack(stack)], 1)
    for how, seconds in race(calls, SECONDS).items():
        yield f"10,000 of 32², {how}", duration(seconds)

    large = picture(2048, setting.bands)
    for image in (large, np.tile(large, (2, 2, 1)[: large.ndim])):
        calls = {jobs: partial(setting.fitted(image, jobs).describe, image) for jobs in (1, 2)}
        one, two = race(calls, SECONDS).values()
        yield f"{len(image)}², 1 thread", duration(one)
        yield f"{len(image)}², 2 threads", f"{duration(two)} ({times(one / two)})"

    if setting.name == "multiscale_cn":
        fit = partial(texloom.descriptor(setting.name, n_jobs=1).fit, [large])
        yield "`fit`, 2048²", duration(race({"fit": fit}, SECONDS)["fit"])
    if setting.name == "edge_region":
        rows = descriptor.transform(stack[:2000])
        peer = {"numpy": partial(reference(setting.name).distance, rows, rows)}
        ours, theirs = against(partial(descriptor.distance, rows, rows), peer, SECONDS)
        yield "`distance`, 2,000 × 2,000", f"{duration(ours)}; numpy {duration(theirs['numpy'])}"


def memory(setting: Setting):
    if setting.parameters.get("pooling") == "concatenate":
        return  # Its features grow with the image.
    for side in (2048, 8192):
        code = RISE.format(shape=(side, side, setting.bands), **vars(setting))
        rise = float(subprocess.check_output([sys.executable, "-c", code]))
        yield f"Memory beyond an image of {side}²", f"{rise:.1f} MB"


def report(settings: list[Setting]) -> None:
    for setting in settings:
        title = f"{setting.title}, {'grey' if setting.bands == 1 else 'RGB'}"
        table([title, "texloom", *setting.peers], beside_peers(setting))
        table([title, "texloom"], [*at_scale(setting), *memory(setting)])


if __name__ == "__main__":
    main(**{name: partial(report, settings) for name, settings in SETTINGS.items()})
