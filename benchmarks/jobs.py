"""Each job three ways: through Python, as a command, and as the plain script of `plain.py`."""

import functools
import importlib.util
import math
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

import texloom
from generated import patchwork, save, save_classes
from measure import run
from peers import say_skipped

FILE_SIDE, WINDOW = 96, 15


@dataclass(frozen=True)
class Job:
    title: str
    python: Callable[[], object]
    command: str
    plain: str | None = None
    holds: int = 0
    """The bytes, of pixels or features, that the job has to keep at once."""
    before: Callable[[], object] = lambda: None
    """Undoes an earlier run."""
    keeps: int = 0
    """The bytes of the decoded files that it keeps, up to its limit, to read them only once."""
    until_printed: bool = False
    """Whether the command is timed until it has printed its answer, and not until it ends."""


def run_plain(arguments: str) -> tuple[float, float, float] | None:
    """The seconds of a plain script's work and of its whole process, and its peak megabytes."""
    if not importlib.util.find_spec("skimage"):
        return say_skipped("skimage")
    whole, peak = run(sys.executable, Path(__file__).with_name("plain.py"), *arguments.split())
    return float(Path("plain.seconds").read_text()), whole, peak


@dataclass(frozen=True)
class Inputs:
    """Made when first asked for, in `home`."""

    home: Path
    count: int
    pixels: int

    @functools.cached_property
    def folder(self) -> Path:
        return save_classes(self.home / f"files{self.count}", self.count, FILE_SIDE)

    @functools.cached_property
    def image(self) -> Path:
        side = math.isqrt(self.pixels)
        return save(patchwork(side), self.home / f"image{side}" / "patchwork.png")

    @property
    def file_bytes(self) -> int:
        return self.count * FILE_SIDE**2 * 3

    def table_bytes(self, name: str) -> int:
        return self.count * texloom.descriptor(name).describe(patchwork(FILE_SIDE)).nbytes


def with_and_without_peer(job: Callable[[str], Job]) -> Iterator[Job]:
    """`lbp` is what a plain script can match, and `ring_cn` is what users get."""
    yield job("lbp")
    yield Job(**vars(job("ring_cn")) | {"plain": None})


def extract(inputs: Inputs) -> Iterator[Job]:
    def job(name: str, what: str = "files", place: Path = inputs.folder, holds: int = 0) -> Job:
        return Job(
            f"`extract` {what}, `{name}`",
            lambda: texloom.extract(place, name, output="table.csv"),
            f"extract {place} -d {name} -o table.csv",
            f"extract {place}",
            holds,
        )

    yield from with_and_without_peer(job)
    yield job("lbp", "image", inputs.image.parent, 3 * inputs.pixels)


def experiment(inputs: Inputs) -> Iterator[Job]:
    spec = {
        "dataset": str(inputs.folder),
        "descriptors": ["lbp"],
        "reducers": ["none", {"pca": {"n_components": 5}}],
        "classifiers": ["lda", "knn"],
        "protocol": {"k_fold": {"folds": 10}},
    }
    (file := Path(f"spec{inputs.count}.yaml")).write_text(yaml.safe_dump(spec))
    yield Job(
        "`run` until its scores, `lbp`",
        lambda: texloom.run(file),
        f"run {file} -o results",
        f"run {inputs.folder}",
        inputs.table_bytes("lbp"),
        lambda: shutil.rmtree("results", ignore_errors=True),
        inputs.file_bytes,
        until_printed=True,
    )


def train(inputs: Inputs) -> Iterator[Job]:
    return with_and_without_peer(
        lambda name: Job(
            f"`train --augment none`, `{name}`",
            lambda: texloom.train(inputs.folder, descriptor=name, augment="none").save("model"),
            f"train {inputs.folder} -d {name} --augment none -o model",
            f"train {inputs.folder}",
            inputs.table_bytes(name),
            keeps=inputs.file_bytes,
        )
    )


def model(name: str) -> Path:
    """It is trained on a few files, as is the plain script's."""
    if not (file := Path(f"{name}.model")).exists():
        examples = save_classes(Path("examples"), 160, FILE_SIDE)
        texloom.train(examples, descriptor=name, augment="none").save(file)
        if name == "lbp":
            run_plain(f"train {examples}")
    return file


def predict(inputs: Inputs) -> Iterator[Job]:
    file = model("lbp")
    yield Job(
        "`predict` files, `lbp`",
        lambda: texloom.load_model(file).predict(texloom.find_images(inputs.folder)),
        f"predict {file} {inputs.folder} -o labels.csv",
        f"predict {inputs.folder}",
    )
    yield Job(
        "`predict` image, `lbp`",
        lambda: texloom.load_model(file).predict([inputs.image]),
        f"predict {file} {inputs.image} -o labels.csv",
        f"predict {inputs.image.parent}",
        3 * inputs.pixels,
    )


def index(inputs: Inputs) -> Iterator[Job]:
    return with_and_without_peer(
        lambda name: Job(
            f"`index`, `{name}`",
            lambda: texloom.build_index(inputs.folder, "index", name),
            f"index {inputs.folder} -d {name} -o index",
            f"index {inputs.folder}",
            inputs.table_bytes(name),
            lambda: Path("index").unlink(missing_ok=True),
        )
    )


def search(inputs: Inputs) -> Iterator[Job]:
    """One query, with the index still to be opened."""
    file, query = f"index{inputs.count}", save(patchwork(FILE_SIDE), Path("query.png"))
    texloom.build_index(inputs.folder, file, "lbp")
    if not Path(f"{inputs.folder}.npz").exists():
        run_plain(f"index {inputs.folder}")
    yield Job(
        "`search`, `lbp`",
        lambda: texloom.open_index(file).search(query),
        f"search {file} {query}",
        f"search {inputs.folder} {query}",
        inputs.table_bytes("lbp"),
    )


def texture_map(inputs: Inputs) -> Iterator[Job]:
    yield Job(
        "`map`, `lbp`",
        lambda: texloom.maps.write_map(inputs.image, "map.tif", "lbp", WINDOW),
        f"map {inputs.image} -d lbp -w {WINDOW} -o map.tif",
        f"texture_map {inputs.image} {WINDOW}",
        3 * inputs.pixels,
    )


def segment(inputs: Inputs) -> Iterator[Job]:
    def job(name: str) -> Job:
        file = model(name)
        return Job(
            f"`segment`, `{name}`",
            lambda: texloom.maps.write_segmentation(file, inputs.image, "classes.tif"),
            f"segment {file} {inputs.image} -o classes.tif",
            f"segment {inputs.image} {FILE_SIDE}",
            3 * inputs.pixels,
        )

    return with_and_without_peer(job)


def inspect(inputs: Inputs) -> Iterator[Job]:
    detector = texloom.train_detector(texloom.find_images(inputs.folder)[:8])
    detector.save("detector")
    for what, place in ("files", inputs.folder), ("image", inputs.image):
        yield Job(
            f"`inspect` {what}",
            functools.partial(texloom.inspection.inspect_files, detector, place, "found"),
            f"inspect detector {place} -o found",
            holds=3 * inputs.pixels,
        )


def show(inputs: Inputs) -> Iterator[Job]:
    yield Job(
        "`show`, `lbp`",
        lambda: texloom.draw(inputs.image, texloom.descriptor("lbp")).savefig("own.png", dpi=120),
        f"show {inputs.image} -d lbp -o seen.png",
        f"show {inputs.image}",
        3 * inputs.pixels,
    )


JOBS = {
    "extract": extract,
    "run": experiment,
    "train": train,
    "predict": predict,
    "inspect": inspect,
    "index": index,
    "search": search,
    "map": texture_map,
    "segment": segment,
    "show": show,
}
