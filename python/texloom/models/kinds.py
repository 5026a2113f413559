"""The kinds of model, and opening a file of any of them."""

import functools
import pkgutil
from pathlib import Path
from typing import Any, NamedTuple

from texloom import persistence
from texloom._utils.files import PathLike
from texloom._utils.kinds import stored
from texloom.errors import TexloomError


class Kind(NamedTuple):
    """A kind's class has `VERSION`, `unpack(tree, n_jobs)`, `save(path)`, and
    `evaluate(folder, *, truth, on_error, progress)`, which returns `metrics.Scores`."""

    path: str
    """Of its class, which is imported only for a file of this kind."""
    what: str
    commands: tuple[str, ...]
    """Those that apply it, the usual one first."""


KINDS = {
    "model": Kind("texloom.models.model:Model", "a classifier of images", ("predict", "segment")),
    "detector": Kind("texloom.inspection.detector:Detector", "a defect detector", ("inspect",)),
    "segmenter": Kind(
        "texloom.segmentation.pixel_model:PixelModel", "a classifier of pixels", ("segment",)
    ),
}
"""By the name of the stored format."""


def load_model(path: PathLike, *, n_jobs: int | None = None, command: str | None = None) -> Any:
    """Open a saved classifier, defect detector or segmenter.

    Nothing is unpickled, and no code that the file names is imported.

    Parameters
    ----------
    path
        What a model's `save`, or ``texloom train``, wrote.
    n_jobs
        Cores that the model may use; by default all.
    command
        Refuse a model that this command cannot apply, and name the command that can.

    Returns
    -------
    Model, Detector or PixelModel
        Whichever was saved.

    Examples
    --------
    >>> import texloom
    >>> from texloom.synthetic import texture
    >>> labels = ["bark", "moss"] * 4
    >>> images = [texture(name, seed, 32) for seed, name in enumerate(labels)]
    >>> texloom.train(images, labels, descriptor="lbp").save("textures.model")
    >>> texloom.load_model("textures.model").classes.tolist()
    ['bark', 'moss']
    """
    if Path(path).is_dir():
        raise TexloomError(f"{path} is a folder, not a model's file")
    # Reading any other file as a classifier gives the message that says what is wrong with it.
    found = next((name for name in KINDS if stored(name).matches(Path(path))), None)
    name = found or "model"
    kind = KINDS[name]
    if command and found and command not in kind.commands:
        raise TexloomError(
            f"{path} is {kind.what}, which `texloom {command}` cannot apply; "
            f"use `texloom {kind.commands[0]}`"
        )
    model = pkgutil.resolve_name(kind.path)
    unpack = functools.partial(model.unpack, n_jobs=n_jobs)
    return persistence.read(path, name, model.VERSION, unpack)
