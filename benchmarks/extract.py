"""`texloom extract`: speed against a Pillow and scikit-image loop, and memory on huge inputs.

    python benchmarks/extract.py [speed] [memory[=DESCRIPTOR]]

`speed` reads Outex13 and the aerial set from TEXLOOM_DATA. `memory` writes about 1 GB of files
to the temporary folder.
"""

from pathlib import Path

import numpy as np
import PIL.Image
import tifffile

import plain
import texloom
from generated import save
from measure import TEXLOOM, duration, main, picture, race, run, table, times


def speed():
    from public import DATA

    def row(name, cores):
        def ours():
            texloom.extract(DATA / name, "lbp", output="table.csv", n_jobs=cores, cache=False)

        theirs, own = race({"peer": plain.extract(DATA / name, cores), "us": ours}, 1.5).values()
        return name, cores, duration(theirs), duration(own), times(theirs / own)

    header = ["Folder", "Cores", "Pillow and scikit-image", "texloom", "Ratio"]
    table(header, (row(name, cores) for name in ("outex13", "aerial") for cores in (1, 2)))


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
        "`predict` on the 100,000": "predict model small -o table.csv",
        "`predict` on the JPEG": "predict model large.jpg -o table.csv",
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
