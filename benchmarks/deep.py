"""`deep` beside timm's plain float32, in one process and as a whole command.

    python benchmarks/deep.py [images] [commands]

Needs plugins/deep. Accuracy comes from benchmarks/robustness.py.
"""

import functools
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import timm
import torch

MODELS = ["vit_small_patch14_dinov2.lvd142m", "resnet18.a1_in1k", "resnet50.a1_in1k"]


def with_timm(name, size=224, blocks=None):
    """Describes pictures in batches of eight, on the threads that torch has been given."""
    shape = {"img_size": size} if name == MODELS[0] else {}
    module = timm.create_model(name, pretrained=True, num_classes=0, **shape).eval()
    if blocks:
        module.blocks = module.blocks[:blocks]
    config = {**timm.data.resolve_model_data_config(module), "crop_mode": "squash", "crop_pct": 1}
    transform = timm.data.create_transform(**config | {"input_size": (3, size, size)})

    @torch.inference_mode()
    def describe(pictures):
        batches = (pictures[at : at + 8] for at in range(0, len(pictures), 8))
        return torch.cat([module(torch.stack(list(map(transform, some)))) for some in batches])

    return describe


def script(name):
    """What a user would write in place of `texloom extract`."""
    pictures = [PIL.Image.open(path) for path in sorted(Path("images").iterdir())]
    np.savetxt("plain.csv", with_timm(name)(pictures), delimiter=",")


def images():
    """One thread. timm runs all of DINOv2, and then only the blocks and size that `deep` does."""
    import texloom
    from measure import duration, picture, race, table, times

    arrays = [picture(128, 3, seed) for seed in range(8)]
    pictures = list(map(PIL.Image.fromarray, arrays))
    torch.set_num_threads(1)

    def row(name, precision="float32", **shortened):
        deep = texloom.descriptor("deep", model=f"timm/{name}", precision=precision, n_jobs=1)
        rivals = {
            "deep": functools.partial(deep.fit(arrays).transform, arrays),
            "timm": functools.partial(with_timm(name, **shortened), pictures),
        }
        ours, theirs = (seconds / len(arrays) for seconds in race(rivals, seconds=3).values())
        peer = f"{duration(theirs)} ({times(theirs / ours)})"
        return name, precision, "the same" if shortened else "all", duration(ours), peer

    cuts = {}, {"size": 168, "blocks": 8}
    rows = [row(MODELS[0], precision, **cut) for cut in cuts for precision in ("float32", "int8")]
    table(["Model", "Precision", "timm's layers", "`deep`", "timm"], [*rows, *map(row, MODELS[1:])])


def commands():
    """On every core. Each graph has been compiled, as each network has been downloaded."""
    from measure import TEXLOOM, duration, picture, run, table, times

    def row(name, count):
        Path("images").mkdir(exist_ok=True)
        for seed in range(count):
            PIL.Image.fromarray(picture(128, 3, seed)).save(f"images/{seed}.png")
        options = "-d", "deep", "-p", f"model=timm/{name}", "--no-cache", "-o", "table.csv"
        run(*TEXLOOM, "extract", "images/0.png", *options)
        ours, megabytes = run(*TEXLOOM, "extract", "images", *options)
        theirs, _ = run(sys.executable, __file__, "script", name)
        return name, count, f"{duration(ours)} ({times(theirs / ours)})", f"{megabytes:.0f} MB"

    rows = (row(name, count) for count in (1, 40, 400) for name in MODELS)
    table(["Model", "Images", "`texloom extract`", "Memory"], rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["script"]:
        script(sys.argv[2])
    else:
        from measure import main

        main(images, commands)
