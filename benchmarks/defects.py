"""Defect detection: accuracy, false alarms, speed and memory, beside anomalib's PatchCore.

    python benchmarks/defects.py [accuracy] [patchcore[=SET,SET]] [speed] [scale]

`accuracy` and `patchcore` read the sets in TEXLOOM_DATA/defects, which have MVTec's layout.
`patchcore` needs anomalib, and `speed` includes it if it is installed.
"""

import importlib.util
import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile

import texloom
from measure import TEXLOOM, core_seconds, duration, main, run, table, times
from texloom.images.labels import read_mask
from texloom.inspection import DetectionScores, surface
from texloom.inspection.evaluation import Outcome, pixel_counts
from texloom.inspection.layout import cases_in

SIDE = 256
PATCHCORE_IMAGES = 48
"""At most, since choosing its coreset takes quadratic time."""


def sets(names=""):
    root = Path(os.environ["TEXLOOM_DATA"], "defects")
    return [root / name for name in names.split(",")] if names else sorted(root.iterdir())


def areas(scores):
    return [f"{100 * scores.auroc:.1f}", f"{100 * scores.region_overlap:.1f}"]


def accuracy():
    def row(folder):
        scores = texloom.train_detector(folder, 0.05, n_jobs=1).evaluate(folder)
        told = scores.to_dict()
        counts = (
            f"{told['false_alarms']} of {told['good']}",
            f"{told['found']} of {told['defective']}",
        )
        return [folder.name, *areas(scores), *counts]

    table(["Set", "AUROC", "Overlap", "False alarms, asked for 5%", "Found"], map(row, sets()))


class PatchCore:
    """anomalib's model on ResNet-18, at its usual size of 256², with a coreset of 1%."""

    def __init__(self, images):
        import torch
        from anomalib.models.image.patchcore.torch_model import PatchcoreModel

        torch.set_num_threads(1)
        torch.manual_seed(0)
        self.model = PatchcoreModel(["layer2", "layer3"], backbone="resnet18").train()
        self.model.feature_extractor.eval()
        for image in images:
            self.model(self.tensor(image))
        self.model.subsample_embedding(0.01)
        self.model.eval()

    def tensor(self, image):
        import torch

        picture = PIL.Image.fromarray(image.squeeze()).convert("RGB")
        pixels = np.asarray(picture.resize((SIDE, SIDE), PIL.Image.Resampling.BILINEAR)) / 255
        pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        return torch.from_numpy(pixels.transpose(2, 0, 1)[None]).float()

    def inspect(self, image):
        import torch

        with torch.inference_mode():
            found = self.model(self.tensor(image))
        heat = PIL.Image.fromarray(found.anomaly_map[0, 0].numpy())
        return float(found.pred_score), np.asarray(heat.resize(image.shape[1::-1]))


def patchcore(names=""):
    def row(folder):
        files = texloom.find_images(folder / "train/good")
        model = PatchCore(map(texloom.read_image, files[:: -(-len(files) // PATCHCORE_IMAGES)]))
        outcomes, counts, unit = [], 0, None
        for path, kind, mask in cases_in(folder, None, None):
            score, heat = model.inspect(texloom.read_image(path))
            unit = unit or heat.max()  # The histograms are finest for heat near 1.
            truth = read_mask(mask) if mask else np.zeros(heat.shape, bool)
            outcomes.append(Outcome(str(path), kind, score, False, 0, 0))
            counts = counts + pixel_counts(heat / unit, truth)
        return [folder.name, *areas(DetectionScores(outcomes, "", counts))]

    table(["PatchCore", "AUROC", "Overlap"], map(row, sets(names)))


def speed():
    def row(name, images):
        detector = texloom.train_detector(images[:4], n_jobs=1)  # Imports what it needs.
        training = core_seconds(partial(texloom.train_detector, images, n_jobs=1), 2)
        ours = core_seconds(partial(detector.inspect, images[-1]), 300)
        detector.save("model")
        size, lead = f"{Path('model').stat().st_size / 1000:.0f} kB", ""
        if importlib.util.find_spec("anomalib"):
            theirs = core_seconds(partial(PatchCore(images[:4]).inspect, images[-1]), 8)
            lead = f"{duration(theirs)} ({times(theirs / ours)})"
        return [name, duration(ours), lead, duration(training), size]

    colour = [surface("weave", seed)[0] for seed in range(50)]
    kinds = {"grey": [image[..., 1].copy() for image in colour], "colour": colour}
    header = ["256², one thread", "Inspecting", "PatchCore", "Training on 50", "Model"]
    table(header, (row(*kind) for kind in kinds.items()))


_IN_PYTHON = """
import sys, time, numpy, texloom
detector, image = texloom.load_model("model", n_jobs=1), numpy.load("image.npy")
began = time.process_time()
if sys.argv[1:]:
    detector.inspect(image).regions
open("seconds", "w").write(str(time.process_time() - began))
"""


def scale():
    def paper(side, seed=0):
        noise = np.random.default_rng(seed).integers(100, 140, (side + 1, side + 1), np.uint8)
        return noise[1:, 1:] // 2 + noise[:-1, :-1] // 2

    def row(side):
        np.save("image.npy", image := paper(side))
        tifffile.imwrite("image.tif", image, tile=(256, 256))
        idle, busy = (run(sys.executable, "-c", _IN_PYTHON, *go)[1] for go in ((), ("go",)))
        seconds = float(Path("seconds").read_text())
        _, command = run(*TEXLOOM, "inspect", "model", "image.tif", "-o", "found", "-j", 1)
        cells = duration(seconds), f"{1e9 * seconds / side**2:.0f} ns", f"{busy - idle:.0f} MB"
        return [f"{side}²", *cells, f"{command:.0f} MB"]

    texloom.train_detector([paper(SIDE, seed) for seed in range(1, 9)]).save("model")
    header = ["One thread", "Python", "A pixel", "Beyond the image", "The command's memory"]
    table(header, map(row, (2048, 8192)))


if __name__ == "__main__":
    main(accuracy, patchcore, speed, scale)
