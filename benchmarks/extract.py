"""`texloom extract`: speed against a Pillow and scikit-image loop, and memory on huge inputs.

    python benchmarks/extract.py [speed] [memory[=DESCRIPTOR]]

`speed` reads four sets from TEXLOOM_DATA. `memory` writes about 1 GB of files to the temporary
folder.
"""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile

import texloom
from generated import save
from jobs import run_plain
from measure import TEXLOOM, duration, main, picture, run, table, times
from texloom.features import store


def speed():
    """Whole processes on real files. The script clips the 16-bit ones, and texloom calibrates."""
    from public import DATA

    for name in ("outex13", "aerial", "materials", "eurosat"):
        Path(name).symlink_to(DATA / name)
    Path("deep").mkdir()
    for number, path in enumerate(texloom.find_images("aerial")):
        tifffile.imwrite(f"deep/{number}.tif", 5 * texloom.read_image(path).sum(2, np.uint16))
    save(np.tile(picture(1000, 3), (4, 6, 1)), photograph := Path("camera/0.jpg"))
    for number in range(1, 8):
        shutil.copy(photograph, f"camera/{number}.jpg")

    def lead(job, folder, output):
        def turn():
            Path(output).unlink(missing_ok=True)
            store.clear()
            command = (*TEXLOOM, job, folder, "-d", "lbp", "-o", output)
            return run(*command, stderr=subprocess.DEVNULL)[0], run_plain(f"{job} {folder}")[1]

        ours, theirs = map(min, zip(turn(), turn(), strict=True))
        return f"{duration(ours)} ({times(theirs / ours)})"

    def row(folder):
        return folder, lead("extract", folder, "table.csv"), lead("index", folder, "index")

    folders = ("outex13", "aerial", "materials", "eurosat", "deep", "camera")
    table(["Folder", "`extract`", "`index`"], map(row, folders))


def memory(descriptor="lbp"):
    write_inputs()
    extract = f"extract -d {descriptor}"
    commands = {
        "10,000 PNGs of 32 × 32, to CSV": f"{extract} small/0* -o table.csv",
        "100,000 of them, to CSV": f"{extract} small -o table.csv",
        "100,000, to Parquet": f"{extract} small -o table.parquet",
        "100 megapixels, RGB JPEG": f"{extract} large.jpg -o table.npz",
        "100 megapixels, 16-bit grey TIFF": f"{extract} large.tif -o table.npz",
        "`train` on the 100,000, in 2 folds": f"train -d {descriptor} small --folds 2 -o model",
        "`predict` on the 100,000": "predict model small -o found.csv",
        "`predict` on the JPEG": "predict model large.jpg -o found.csv",
    }

    def row(name):
        _, megabytes = run(*TEXLOOM, *commands[name].split(), "--no-cache")
        return name, f"{megabytes:.0f} MB"

    table([f"With `{descriptor}`", "Peak memory"], map(row, commands))


def write_inputs():
    source = picture(1000, 3)
    for number, index in np.ndindex(100, 1000):
        top, left = 9 * number + index % 8, 7 * (index // 8)
        save(source[top : top + 32, left : left + 32], Path(f"small/{number:02}/{index}.png"))
    PIL.Image.fromarray(np.tile(source, (10, 10, 1))).save("large.jpg")
    tifffile.imwrite("large.tif", np.tile(source.sum(axis=2, dtype=np.uint16), (10, 10)))


if __name__ == "__main__":
    main(speed, memory)
