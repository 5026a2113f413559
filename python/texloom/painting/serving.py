"""Starting and ending a painting session."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from texloom._utils import kinds
from texloom._utils.outputs import check_outputs
from texloom.painting.album import Album
from texloom.painting.learner import Learner
from texloom.painting.stroke_folder import StrokeFolder
from texloom.segmentation.pixel_training import DEFAULT_BANK
from texloom.web.server import Server, bound, require_extra

if TYPE_CHECKING:
    from texloom._utils.files import PathLike
    from texloom.segmentation import PixelModel

PORT = 8766


def paint(
    images: PathLike,
    output: PathLike,
    *,
    strokes: PathLike | None = None,
    bank: Any = DEFAULT_BANK,
    port: int = PORT,
    ready: Callable[[str], object] = print,
    force: bool = False,
    n_jobs: int | None = None,
) -> PixelModel | None:
    """Serve the page for painting classes on images, to this computer only, until interrupted.

    Each stroke is saved as it is made. The model is saved on request, and at the end.

    Parameters
    ----------
    images : path
        A folder, searched at any depth, or one image.
    output : path
        The model's file.
    strokes : path, optional
        The folder for the label images, which `train_segmenter` reads. By default it has the name
        of `output`, followed by ``.strokes``. Painting goes on from what is there.
    bank : str or FilterBank, optional
        The filter bank, which chooses the bands and their range.
    port : int, default 8766
        The port on 127.0.0.1; 0 takes a free one.
    ready : callable, optional
        Is called with the page's address, which holds the token that every request needs.
    force : bool, default False
        Paint on label images that were made elsewhere, and replace a file that is not such a model.
    n_jobs : int, optional
        Cores to use; by default all. The result does not depend on it.

    Returns
    -------
    PixelModel or None
        The model that was saved last, if any was.

    Examples
    --------
    >>> texloom.paint("micrographs", "phases.model")  # doctest: +SKIP
    """
    learner = open_session(images, output, strokes, bank=bank, force=force, n_jobs=n_jobs)
    with listening(learner, port) as server:
        ready(server.address)
        server.run()
    if learner.is_unsaved and learner.strokes.can_train:
        learner.save()
    return learner.saved


def stroke_folder_of(output: PathLike, strokes: PathLike | None) -> Path:
    return Path(f"{Path(output)}.strokes" if strokes is None else strokes)


def open_session(
    images: PathLike,
    output: PathLike,
    strokes: PathLike | None = None,
    *,
    bank: Any = DEFAULT_BANK,
    force: bool = False,
    n_jobs: int | None = None,
) -> Learner:
    """Whatever would stop strokes or the model from being saved is refused here."""
    require_extra()
    folder = stroke_folder_of(output, strokes)
    album = Album(Path(images), folder)
    check_outputs([(output, kinds.stored("segmenter"))], album.paths, force=force)
    painted = StrokeFolder(folder, album, force=force)
    return Learner(painted, Path(output), bank=bank, force=force, n_jobs=n_jobs)


@contextmanager
def listening(learner: Learner, port: int) -> Iterator[Server]:
    """A server that has yet to run."""
    from texloom.painting.app import create_app

    with bound(create_app(learner), port) as server:
        yield server
