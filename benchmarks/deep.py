"""The time that `deep` takes for an image, beside timm called directly and beside ring_cn.

Needs plugins/deep. Accuracy comes from plugins/deep/beside_ring_cn.yaml.
"""

import sys
import tempfile
from pathlib import Path

import PIL.Image
import timm
import torch

import texloom
from measure import duration, picture, race, run, table
from texloom_deep.descriptor import DEFAULT_MODEL

MODELS = [DEFAULT_MODEL, "timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k"]
IMAGES = [picture(128, 3, seed) for seed in range(8)]


def with_timm(name):
    """One batch, on the threads that torch has been given: the whole network, at 224 × 224."""
    size = {"img_size": 224} if name == DEFAULT_MODEL else {}
    module = timm.create_model(f"hf-hub:{name}", pretrained=True, num_classes=0, **size).eval()
    config = {**timm.data.resolve_model_data_config(module), "crop_mode": "squash", "crop_pct": 1}
    transform = timm.data.create_transform(**config | {"input_size": (3, 224, 224)})

    @torch.inference_mode()
    def describe():
        return module(torch.stack([transform(PIL.Image.fromarray(image)) for image in IMAGES]))

    return describe


def an_image(name, threads):
    torch.set_num_threads(threads)
    deep = texloom.descriptor("deep", model=name, n_jobs=threads).fit(IMAGES)
    ring = texloom.descriptor("ring_cn", n_jobs=threads)
    rivals = {
        "deep": lambda: deep.transform(IMAGES),
        "timm": with_timm(name),
        "ring_cn": lambda: ring.transform(IMAGES),
    }
    times = race(rivals, seconds=1.5, threads=threads)
    each = (duration(seconds / len(IMAGES)) for seconds in times.values())
    return name, threads, *each, f"{times['deep'] / times['ring_cn']:.0f}×"


def a_command(name):
    with tempfile.TemporaryDirectory() as folder:
        PIL.Image.fromarray(IMAGES[0]).save(image := Path(folder, "image.png"))
        arguments = ["extract", image, "-d", name, "--no-cache", "-o", Path(folder, "table.csv")]
        seconds, megabytes = run(sys.executable, "-m", "texloom", *arguments)
    return f"`{name}`", duration(seconds), f"{megabytes:.0f} MB"


if __name__ == "__main__":
    table(
        ["Model", "Threads", "`deep`", "timm", "`ring_cn`", "`deep` over `ring_cn`"],
        (an_image(name, threads) for name in MODELS for threads in (1, 2)),
    )
    table(["`texloom extract` of one image", "Time", "Memory"], map(a_command, ["deep", "ring_cn"]))
