"""The classifier of pixels, beside scikit-image's recipe of filters and a forest.

    python benchmarks/strokes.py [accuracy] [light] [speed] [memory]

The first two need TEXLOOM_DATA, with its folders `strokes` and `landsat`.
"""

import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

import texloom
from measure import TEXLOOM, core_seconds, duration, main, run, table, times
from texloom.evaluation import metrics
from texloom.images.annotations import open_annotations
from texloom.images.raster_files import open_raster
from texloom.segmentation import Trainer, evaluate
from texloom.synthetic import mosaic

Arrays = Sequence[np.ndarray]
Predict = Callable[[np.ndarray], np.ndarray]


def forest(images: Arrays, strokes: Arrays) -> Predict:
    """As in scikit-image's example of trainable segmentation."""

    def describe(image: np.ndarray) -> np.ndarray:
        axis = -1 if image.ndim == 3 else None
        return multiscale_basic_features(image, sigma_min=1, channel_axis=axis, workers=1)

    rows = [describe(image)[marks > 0] for image, marks in zip(images, strokes, strict=True)]
    labels = np.concatenate([marks[marks > 0] for marks in strokes])
    some = np.random.default_rng(0).permutation(len(labels))[:12_000]
    trees = RandomForestClassifier(50, max_depth=10, random_state=0)
    trees.fit(np.concatenate(rows)[some], labels[some])

    def predict(image: np.ndarray) -> np.ndarray:
        features = describe(image)
        return trees.predict(features.reshape(-1, features.shape[2])).reshape(image.shape[:2])

    return predict


def ours(images: Arrays, strokes: Arrays) -> Predict:
    model = texloom.train_segmenter(images, strokes, score=False, n_jobs=1)
    return lambda image: texloom.segment(model, image).labels


def _load(name: str) -> list[list[np.ndarray]]:
    """The painted images, their strokes, the scored images and their truth."""
    from public import DATA

    root = DATA / "strokes" / name
    # A mosaic has no other image, so it is scored on the painted one.
    scored = "test" if (root / "test").exists() else "train"
    folders = "train/images", "train/strokes", f"{scored}/images", f"{scored}/truth"
    return [list(map(texloom.read_image, texloom.find_images(root / own))) for own in folders]


def _mean_iou(predict: Predict, images: Arrays, truths: Arrays) -> float:
    pairs = zip(images, truths, strict=True)
    counts = sum(metrics.confusion(truth, predict(image), 256) for image, truth in pairs)[1:, 1:]
    return 100 * metrics.iou(counts)[counts.any(axis=1)].mean()


def _landsat() -> list[str]:
    from public import DATA

    image, polygons, reference = (
        DATA / "landsat" / name
        for name in ("landsat_multiband.tif", "landsat96_polygons.shp", "strata.tif")
    )
    model = texloom.train_segmenter(image, polygons, score=False, n_jobs=1)
    with open_raster(image) as raster, open_annotations(polygons, raster, "id") as marks:
        pixels, numbers = raster.read(raster.whole), marks.read(raster.whole)
    truth, valid = np.ma.filled(texloom.read_image(reference), 0), ~pixels.mask.any(axis=2)
    marked, scored = valid & (numbers > 0), valid & (truth > 0)
    trees = RandomForestClassifier(50, random_state=0)
    trees.fit(pixels.data[marked], list(map(marks.label, numbers[marked])))
    shares = (
        trees.score(pixels.data[scored], truth[scored]),
        evaluate(model, image, reference).accuracy,
    )
    return ["Landsat (accuracy)", *(f"{100 * share:.1f}" for share in shares)]


def accuracy() -> None:
    def row(title: str, *names: str) -> list[str]:
        sets, cells = list(map(_load, names)), [title]
        for method in (forest, ours):
            scores = [_mean_iou(method(*own[:2]), *own[2:]) for own in sets]
            each = f" ({', '.join(f'{score:.1f}' for score in scores)})" * (len(sets) > 1)
            cells.append(f"{np.mean(scores):.1f}{each}")
        return cells

    mosaics = [f"mosaic-0{number}" for number in range(4)]
    rows = partial(row, "Superalloy", "superalloy"), partial(row, "Town", "town")
    rows += partial(row, "Mosaics", *mosaics), _landsat
    table(["Mean IoU", "Forest", "texloom"], (make() for make in rows))


def light() -> None:
    changes = {"As they are": (1, 0), "× 0.7": (0.7, 0), "× 1.3": (1.3, 0), "+ 30": (1, 30)}

    def row(name: str) -> list[str]:
        *painted, images, truths = _load(name)
        predict, cells = ours(*painted), [name.capitalize()]
        for gain, offset in changes.values():
            lit = [(one * float(gain) + offset).round().clip(0, 255).astype("u1") for one in images]
            cells.append(f"{_mean_iou(predict, lit, truths):.1f}")
        return cells

    table(["Mean IoU", *changes], map(row, ["superalloy", "town"]))


def _painted(side: int, grey: bool) -> tuple[np.ndarray, np.ndarray]:
    image, truth = mosaic(side=side)
    y, x = np.indices(truth.shape)
    return image[..., 1] if grey else image, truth * ((y % 128 < 3) & (x % 128 < 40))


def speed() -> None:
    def row(grey: bool) -> list[str]:
        image, strokes = _painted(1024, grey)
        theirs = core_seconds(partial(forest([image], [strokes]), image))
        own = core_seconds(partial(ours([image], [strokes]), image), 5)
        trainer = Trainer([image], n_jobs=1)

        def repaint() -> None:
            strokes[0, np.flatnonzero(strokes[0])[0]] = 0
            trainer.segment(trainer.fit({0: strokes}, score=False), 0)

        cells = (
            duration(theirs),
            duration(own),
            times(theirs / own),
            duration(core_seconds(repaint, 4)),
        )
        return ["Grey" if grey else "Colour", *cells]

    header = ["1,024 × 1,024", "Forest", "texloom", "Lead", "Retrain and redraw"]
    table(header, map(row, (True, False)))


def memory() -> None:
    side, (image, strokes) = 10_000, _painted(1000, grey=False)
    deep = image.astype(np.uint16) * 16 + 3
    texloom.train_segmenter(deep, strokes, score=False).save("model")
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(1, 0, 5e5, 0, -1, 4e6)}
    with rasterio.open("large.tif", "w", "GTiff", side, side, 3, dtype="uint16", **place) as file:
        for top in range(0, side, len(deep)):
            file.write(np.tile(deep.transpose(2, 0, 1), 10), window=((top, top + 1000), (0, side)))
    command = *TEXLOOM, "segment", "model", "large.tif", "-o", Path("classes")
    seconds, megabytes = run(*command, stderr=subprocess.DEVNULL)
    rows = [["With its tables", duration(seconds), f"{megabytes:.0f} MB"]]
    table(["10,000 × 10,000, three 16-bit bands", "Time", "Peak memory"], rows)


if __name__ == "__main__":
    main(accuracy, light, speed, memory)
