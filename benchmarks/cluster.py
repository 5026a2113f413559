"""What a Dask cluster costs: each command locally, and through a scheduler on the same cores.

python benchmarks/cluster.py [WORD ...]    only the jobs whose titles have one of these words
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import joblib
import numpy as np
import PIL.Image
import tifffile

from measure import duration, picture, run, table

CORES = joblib.cpu_count()
TEXLOOM = [sys.executable, "-m", "texloom"]


@contextmanager
def cluster(folder: Path) -> Iterator[str]:
    """A scheduler, and a worker for each core, on loopback."""
    from distributed import Client

    file = folder / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    roles = [["scheduler", "--port", "0"]] + [["worker", "--no-nanny", "--nthreads", "1"]] * CORES
    with ExitStack() as running:
        for role in roles:
            command = [sys.executable, "-m", "dask", *role, *local, "--scheduler-file", file]
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            running.enter_context(process)
            running.callback(process.kill)
        with Client(scheduler_file=file, timeout=60) as client:
            client.wait_for_workers(CORES)
            address = client.scheduler.address
        yield address


def photos(folder: Path, count: int, side: int) -> Path:
    """Links to 64 pictures, which without the cache cost what distinct files would."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    for place in range(count):
        if place < 64:
            PIL.Image.fromarray(picture(side, 3, place)).save(folder / f"{place}.png")
        else:
            os.link(folder / f"{place % 64}.png", folder / f"{place}.png")
    return folder


def scene(folder: Path, side: int) -> Path:
    pixels = np.tile(picture(512, 3), (side // 512, side // 512, 1))
    tifffile.imwrite(folder / "scene.tif", pixels, tile=(256, 256))
    return folder / "scene.tif"


def spec(folder: Path) -> Path:
    for place in range(1000):
        (own := folder / "classes" / str(place % 20)).mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(picture(128, 3, place)).save(own / f"{place}.png", compress_level=1)
    experiment = {
        "dataset": "classes",
        "descriptors": ["ring_cn", "lbp"],
        "classifiers": ["lda", "mlp"],
        "protocol": {"k_fold": {"folds": 10, "repeats": 2}},
    }
    (folder / "spec.yaml").write_text(json.dumps(experiment))
    return folder / "spec.yaml"


def main(folder: Path, words: list[str]) -> None:
    parquet, lbp = ["-o", folder / "t.parquet"], ["-d", "lbp"]
    jobs = {
        "`extract`, `ring_cn`, 16,000 of 256 × 256": lambda: [
            *("extract", photos(folder, 16_000, 256), *parquet)
        ],
        "`extract`, `lbp`, 50,000 of 128 × 128": lambda: [
            *("extract", photos(folder, 50_000, 128), *lbp, *parquet)
        ],
        "`index`, `ring_cn`, 8,000 of 256 × 256": lambda: [
            *("index", photos(folder, 8000, 256), "--refit", "-o", folder / "index")
        ],
        "`map`, `haralick`, 4,608 × 4,608": lambda: [
            *("map", scene(folder, 4608), "-d", "haralick", "-w", 15, "-o", folder / "m.tif")
        ],
        "`run`, 1,000 images, 80 fits": lambda: ["run", spec(folder), "-o", folder / "results"],
    }

    def rows() -> Iterator[list[str]]:
        with cluster(folder) as address:
            tiny = [*TEXLOOM, "extract", photos(folder, 64, 32), "--no-cache", *parquet]
            run(*tiny, "--scheduler", address, stderr=subprocess.DEVNULL)  # The workers' imports.
            chosen = {"`extract`, 64 of 32 × 32": lambda: tiny[len(TEXLOOM) :]} | jobs
            for title, make in chosen.items():
                if not words or any(word in title for word in words):
                    command = [*TEXLOOM, *make(), "--no-cache"]
                    here, _ = run(*command, stderr=subprocess.DEVNULL)
                    there, _ = run(*command, "--scheduler", address, stderr=subprocess.DEVNULL)
                    yield [title, duration(here), duration(there), f"{there / here - 1:+.0%}"]

    table(["Job", f"Local, {CORES} cores", f"{CORES} workers", "Overhead"], rows())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), sys.argv[1:])
