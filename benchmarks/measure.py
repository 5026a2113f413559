"""Timing that is fair on a noisy machine: rivals take turns, and each keeps its best time."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from scipy import ndimage
from threadpoolctl import threadpool_limits

TEXLOOM = (sys.executable, "-m", "texloom")


def race(
    rivals: Mapping[str, Callable[[], object]], seconds: float = 1.0, threads: int = 1
) -> dict[str, float]:
    """Each rival's best time over about `seconds` of calls, with BLAS held to `threads`."""
    best = dict.fromkeys(rivals, float("inf"))
    spent = dict.fromkeys(rivals, 0.0)
    with threadpool_limits(threads):
        for turn in range(1, 6):
            for name, call in rivals.items():
                while spent[name] < seconds * turn / 5:
                    began = time.perf_counter()
                    call()
                    took = time.perf_counter() - began
                    best[name], spent[name] = min(best[name], took), spent[name] + took
    return best


def core_seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """The least processor time of a call that is too long to race, with BLAS on one thread."""

    def once() -> float:
        began = time.process_time()
        call()
        return time.process_time() - began

    with threadpool_limits(1):
        return min(once() for _ in range(repeats))


# A child's peak starts at its parent's size, so a small process stands between the two.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE) as child:
    printed = began
    while child.stdout.read1():
        printed = time.perf_counter()
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
print(time.perf_counter() - began, printed - began, peak)
sys.exit(child.returncode)
"""


def run(*command: object, until_printed: bool = False, **options: object) -> tuple[float, float]:
    """The seconds and peak megabytes of a command, which must succeed.

    With `until_printed`, the seconds end at its last standard output.
    """
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    whole, printed, megabytes = map(float, subprocess.check_output(launch, **options).split())
    return printed if until_printed else whole, megabytes


def picture(side: int, bands: int = 1, seed: int = 0) -> np.ndarray:
    """An 8-bit texture with detail at several scales and correlated bands, as photographs have."""
    rng = np.random.default_rng(seed)

    def field() -> np.ndarray:
        noise = rng.standard_normal((side, side), np.float32)
        layered = sum(size * ndimage.uniform_filter(noise, size) for size in (1, 3, 7, 19))
        return layered / layered.std()

    shared = field()
    layers = [120 + 12 * (band % 3) + 36 * shared + 10 * field() for band in range(bands)]
    return np.clip(np.dstack(layers), 0, 255).astype(np.uint8).squeeze()


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 0.1 else 1 if ratio < 10 else 0}f}×"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, a row as soon as it is measured."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def main(*functions: Callable[..., object], **named: Callable[..., object]) -> None:
    """Run the parts that the command line names, as NAME or NAME=ARGUMENT, or else all of them.

    Each works in an empty folder, with an empty cache.
    """
    parts = {function.__name__: function for function in functions} | named
    asked = [word.split("=", 1) for word in sys.argv[1:] or parts]
    if any(name not in parts for name, *_ in asked):
        sys.exit(f"{sys.modules['__main__'].__doc__}\nThe parts: {', '.join(parts)}")
    for name, *arguments in asked:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            os.environ["TEXLOOM_CACHE"] = f"{folder}/cache"
            parts[name](*arguments)
