"""The default threads beside one thread, on a quiet machine and on a busy one.

python benchmarks/threads.py [commands] [idle]
"""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import texloom
from generated import patchwork, save, save_classes
from measure import TEXLOOM, duration, main, run, table, times
from texloom.features import store

COMMANDS = [
    "extract files -o table.csv",
    "train files -o model",
    "predict model files -o labels.csv",
    "index files -o index",
    "map image.png -d lbp -w 15 -o map.tif",
    "segment model image.png -o classes.tif",
]


@contextlib.contextmanager
def busy():
    """Two spinning processes for each core."""
    spin = [sys.executable, "-c", "while True: pass"]
    spinners = [subprocess.Popen(spin) for _ in range(2 * os.cpu_count())]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def commands():
    save_classes(Path("files"), 400, 96)
    save(patchwork(1024), Path("image.png"))

    def seconds(command):
        store.clear()
        Path("index").unlink(missing_ok=True)
        return run(*TEXLOOM, *command.split(), stderr=subprocess.DEVNULL)[0]

    def lead(command):
        turns = [(seconds(command), seconds(f"{command} -j 1")) for _ in range(3)]
        default, one = map(min, zip(*turns, strict=True))
        return f"{duration(default)} ({times(one / default)})"

    def row(command):
        quiet = lead(command)
        with busy():
            return f"`{command.split()[0]}`", quiet, lead(command)

    table(["Default threads (over `-j 1`)", "Quiet", "Busy"], map(row, COMMANDS))


def idle():
    """What a Python process uses in the seconds after it has trained and segmented."""
    texloom.segment(texloom.train(save_classes(Path("files"), 160, 96)), patchwork(512))

    def row(second):
        began = time.process_time()
        time.sleep(1)
        return second, duration(time.process_time() - began)

    table(["Second", "Processor time"], map(row, (1, 2)))


if __name__ == "__main__":
    main(commands, idle)
