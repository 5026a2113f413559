"""`texloom extract`: speed against a Pillow and scikit-image loop, and memory on huge inputs.

    python benchmarks/extract.py speed
    python benchmarks/extract.py memory [DESCRIPTOR]

`speed` reads Outex13 and the aerial set from TEXLOOM_DATA. `memory` writes about 1 GB of files
to the temporary folder.
"""

import csv
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import PIL.Image

TEXLOOM = (sys.executable, "-m", "texloom")


def peer_row(path):
    from skimage.feature import local_binary_pattern

    codes = local_binary_pattern(np.asarray(PIL.Image.open(path).convert("L")), 8, 1, "uniform")
    return [path, *(np.bincount(codes.astype(np.intp).ravel(), minlength=10) / codes.size).tolist()]


def peer(folder, output, cores):
    """The loop that users write, with a process for each core."""
    paths = sorted(Path(folder).rglob("*.png"))
    with Path(output).open("w", newline="") as file:
        if int(cores) == 1:
            csv.writer(file).writerows(map(peer_row, paths))
        else:
            with multiprocessing.get_context("fork").Pool(int(cores)) as pool:
                csv.writer(file).writerows(pool.imap(peer_row, paths, 16))


def speed(work):
    import texloom
    from measure import duration, race, run, table

    data, output = Path(os.environ["TEXLOOM_DATA"]), work / "table.csv"

    def in_process(name, cores):
        times = race(
            {
                "peer": lambda: peer(data / name, output, cores),
                "us": lambda: texloom.extract(
                    data / name, "lbp", output=output, n_jobs=cores, cache=False
                ),
            },
            seconds=1.5,
        )
        return name, cores, *map(duration, times.values()), f"{times['peer'] / times['us']:.1f}×"

    peer_row(first := data / "outex13/c001_001.png")
    texloom.extract(first, "lbp", cache=False)
    header = ["Folder", "Cores", "Pillow and scikit-image", "texloom", "Ratio"]
    table(header, (in_process(name, cores) for name in ("outex13", "aerial") for cores in (1, 2)))

    def command(copies):
        folder = work / str(copies)
        for copy in range(copies):
            (folder / str(copy)).mkdir(parents=True)
            for path in (data / "outex13").iterdir():
                (folder / str(copy) / path.name).symlink_to(path)
        theirs, _ = run(sys.executable, __file__, "peer", folder, output, 2)
        ours, _ = run(*TEXLOOM, "extract", folder, "-d", "lbp", "--no-cache", "-j2", "-o", output)
        return (
            f"{1360 * copies:,} files",
            2,
            duration(theirs),
            duration(ours),
            f"{theirs / ours:.1f}×",
        )

    table(["Whole command", *header[1:]], map(command, (1, 8)))


def memory(work, descriptor="lbp"):
    from measure import run, table

    write_inputs(work)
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
        _, megabytes = run(*TEXLOOM, *commands[name].split(), "--no-cache", cwd=work)
        return name, f"{megabytes:.0f} MB"

    table([f"With `{descriptor}`", "Peak memory"], map(row, commands))


def write_inputs(work):
    import imagecodecs
    import tifffile

    from measure import picture

    source = picture(1000, 3)
    for number in range(100):
        (folder := work / f"small/{number:02}").mkdir(parents=True)
        for index in range(1000):
            top, left = 9 * number + index % 8, 7 * (index // 8)
            crop = source[top : top + 32, left : left + 32].copy()
            (folder / f"{index}.png").write_bytes(imagecodecs.png_encode(crop, level=1))
    PIL.Image.fromarray(np.tile(source, (10, 10, 1))).save(work / "large.jpg")
    tifffile.imwrite(work / "large.tif", np.tile(source.sum(axis=2, dtype=np.uint16), (10, 10)))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["peer", *arguments]:
            peer(*arguments)
        case arguments:
            with tempfile.TemporaryDirectory() as folder:
                for part in arguments[:1] or ("speed", "memory"):
                    {"speed": speed, "memory": memory}[part](Path(folder), *arguments[1:])
