"""Every descriptor and every job, beside its peer, at a size and at ten times that size.

    python benchmarks/all.py [SECTION[=SCALE]...]

SCALE multiplies the sizes: `train=10` trains on 4,000 and 40,000 files.
"""

import functools
import json
import math
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import paint
import regions
import strokes
import texloom
from generated import batch, save, save_classes
from jobs import JOBS, Inputs, Job, run_plain
from measure import TEXLOOM, duration, main, picture, race, run, table, times
from peers import SETTINGS, Setting, against
from texloom.features import store

FILES, PIXELS, SMALL_SIDE, BATCH = 400, 640**2, 96, 500
SECONDS = 0.1
SLOWEST_PEER = 1.5
"""Seconds. A descriptor's peer is left out of the sizes at which it would take longer."""

# Ten times the job may take ten times as long, and hold a few copies of what it must hold. The
# margins are for noise, and for data that outgrows the processor's caches.
MOST_TIME, MOST_COPIES, SPARE_MEGABYTES = 14, 4, 60

flagged: list[str] = []
pictures = functools.cache(picture)


def growth(title: str, small: float, large: float) -> str:
    if large / small <= MOST_TIME:
        return times(large / small)
    flagged.append(f"{title} takes {times(large / small)} as long")
    return f"**{times(large / small)}**"


def memory(title: str, small: float, large: float, more_bytes: int, kept: int = 0) -> str:
    if large - small <= SPARE_MEGABYTES + (MOST_COPIES * more_bytes + kept) / 2**20:
        return f"{large:.0f} MB"
    flagged.append(f"{title} needs {large - small:.0f} MB more")
    return f"**{large:.0f} MB**"


def with_lead(ours: float, theirs: float | None) -> str:
    return duration(ours) + (f" ({times(theirs / ours)})" if theirs else "")


def sides(scale: float) -> list[int]:
    return [math.isqrt(int(PIXELS * scale * factor)) for factor in (1, 10)]


def descriptors(scale: str = "1") -> None:
    """Through Python, on one thread."""
    sizes, count = [SMALL_SIDE, *sides(float(scale))], math.ceil(BATCH * float(scale))

    def row(setting: Setting) -> list[str]:
        descriptor = setting.fitted(pictures(SMALL_SIDE, setting.bands))
        setting.calls(pictures(32, setting.bands))  # Imports them.
        cells, ours, fastest, a_pixel = [], [], "", 0.0
        for side in sizes:
            image, began = pictures(side, setting.bands), time.perf_counter()
            calls = setting.calls(image) if a_pixel * side**2 < SLOWEST_PEER else {}
            preparing = time.perf_counter() - began
            own, theirs = against(partial(descriptor.describe, image), calls, SECONDS)
            if theirs:
                fastest = min(theirs, key=theirs.get)
                a_pixel = (preparing + theirs[fastest]) / side**2
                setting = replace(setting, peers={fastest: setting.peers[fastest]})
            cells.append(with_lead(own, theirs.get(fastest)))
            ours.append(own)
        stack = batch(10 * count, 32, setting.bands)
        calls = {n: partial(descriptor.transform, stack[:n]) for n in (count, 10 * count)}
        few, many = race(calls, SECONDS).values()
        name = f"`{setting.name}`"
        grown = growth(f"{name} on an image", *ours[1:]), growth(f"{name} on a batch", few, many)
        return [name, fastest, *cells, grown[0], duration(few), grown[1]]

    header = [*(f"{side}²" for side in sizes), "Growth", f"{count:,} of 32²", "Growth"]
    table(["One thread", "Fastest peer", *header], (row(first) for first, *_ in SETTINGS.values()))


def options(setting: Setting) -> list[str]:
    pairs = setting.parameters.items()
    return ["-d", setting.name, *(f"-p{key}={json.dumps(value)}" for key, value in pairs)]


def commands(scale: str = "1") -> None:
    """Each descriptor through `texloom extract`, on one PNG file."""
    small, large = sides(float(scale))

    @functools.cache
    def file(side: int, bands: int) -> Path:
        return save(pictures(side, bands), Path(f"{side}-{bands}.png"))

    def row(setting: Setting) -> list[str]:
        command = (*TEXLOOM, "extract", *options(setting), "-o", "row.csv")
        (first, low), (second, high) = (
            run(*command, file(side, setting.bands), stderr=subprocess.DEVNULL)
            for side in (small, large)
        )
        name = f"`{setting.name}`"
        peak = memory(name, low, high, (large**2 - small**2) * setting.bands)
        return [name, duration(first), f"{low:.0f} MB", duration(second), peak]

    header = ["`texloom extract`", f"{small}²", "Memory", f"{large}²", "Memory"]
    table(header, (row(first) for first, *_ in SETTINGS.values()))


def interfaces(scale: str = "1") -> None:
    """Each descriptor on one folder. A spec also scores `knn`, and is timed until it has."""
    folder = save_classes(Path("files"), int(FILES * float(scale)), SMALL_SIDE)

    def row(setting: Setting) -> list[str]:
        name, parameters = setting.name, dict(setting.parameters)
        spec = {"dataset": str(folder), "descriptors": [{name: parameters}], "classifiers": ["knn"]}
        Path("spec.yaml").write_text(json.dumps(spec))
        chosen = texloom.descriptor(name, **parameters)
        job = Job(
            name,
            lambda: texloom.extract(folder, chosen, output="table.csv"),
            "",
            before=lambda: shutil.rmtree("results", ignore_errors=True),
        )
        quietly = partial(run, *TEXLOOM, stderr=subprocess.DEVNULL)
        ways = (
            partial(through_python, job),
            partial(quietly, "extract", folder, *options(setting), "-o", "table.csv"),
            partial(quietly, "run", "spec.yaml", "-o", "results", until_printed=True),
        )
        return [f"`{name}`", *(duration(best(job, way, 0.4)[0]) for way in ways)]

    header = ["Every core", "`texloom.extract`", "`texloom extract`", "`texloom run`"]
    table(header, (row(first) for first, *_ in SETTINGS.values()))


def through_python(job: Job) -> tuple[float]:
    began = time.perf_counter()
    job.python()
    return (time.perf_counter() - began,)


def best(job: Job, measure: Callable[[], tuple[float, ...]], seconds: float) -> tuple[float, ...]:
    """The quickest of the runs that begin within `seconds`, each with an empty cache."""
    found, end = [], time.perf_counter() + seconds
    while not found or time.perf_counter() < end:
        job.before()
        store.clear()
        found.append(measure())
    return min(found)


def measured(job: Job) -> tuple[float, float, list[str]]:
    """The seconds through Python, the command's megabytes, and the cells of the job's row."""
    words = (*TEXLOOM, *job.command.split())
    command = partial(run, *words, until_printed=job.until_printed, stderr=subprocess.DEVNULL)
    (python,) = best(job, partial(through_python, job), 0.7)
    whole, peak = best(job, command, 0.7)
    work, script, its_peak = (job.plain and run_plain(job.plain)) or (None, None, None)
    cells = [with_lead(python, work), with_lead(whole, script)]
    return python, peak, [*cells, f"{its_peak:.0f} MB" if its_peak else ""]


def job_rows(make: Callable[[Inputs], Iterator[Job]], scale: float) -> Iterator[list[str]]:
    sizes = (inputs(int(FILES * scale * n), int(PIXELS * scale * n)) for n in (1, 10))
    for small, large in zip(*map(make, sizes), strict=True):
        small.before()
        small.python()  # Imports what it needs.
        first, low, cells = measured(small)
        yield [small.title, "1", *cells[:2], f"{low:.0f} MB", cells[2], ""]
        second, high, cells = measured(large)
        peak = memory(large.title, low, high, large.holds - small.holds, large.keeps - small.keeps)
        yield ["", "10", *cells[:2], peak, cells[2], growth(large.title, first, second)]


def job_section(make: Callable[[Inputs], Iterator[Job]], scale: str = "1") -> None:
    header = ["Every core", "Size", "Python", "Command", "Its memory", "The script's", "Growth"]
    table(header, job_rows(make, float(scale)))


def radiomics(_: str = "1") -> None:
    """At the sizes of `regions.py`."""
    for part in regions.families, regions.cells, regions.lesion:
        part()


if __name__ == "__main__":
    # `inspect` gets other textures than it learned.
    warnings.filterwarnings("ignore", "the batch has drifted")
    with tempfile.TemporaryDirectory() as home:
        inputs = functools.cache(partial(Inputs, Path(home)))
        main(
            descriptors,
            commands,
            interfaces,
            radiomics,
            strokes=strokes.speed,
            paint=paint.overlay,
            **{k: partial(job_section, make) for k, make in JOBS.items()},
        )
    print("\nAt ten times the size:", "; ".join(flagged) or "nothing grows faster than its job.")
