"""The model that follows the strokes."""

import threading
from pathlib import Path
from typing import Any

from texloom.errors import TexloomError
from texloom.images.boxes import Box
from texloom.painting.stroke_folder import StrokeFolder
from texloom.segmentation.jobs import Segmentation
from texloom.segmentation.pixel_model import PixelModel
from texloom.segmentation.pixel_training import Trainer


class Learner:
    """Trains when an overlay is asked for after a change. Strokes never wait for it."""

    def __init__(
        self, strokes: StrokeFolder, output: Path, *, bank: Any, force: bool, n_jobs: int | None
    ) -> None:
        self.strokes, self.output, self._force = strokes, output, force
        self.saved: PixelModel | None = None
        self._trainer = Trainer(strokes.album.paths, bank=bank, n_jobs=n_jobs)
        self._training = threading.Lock()
        self._latest: tuple[int, PixelModel] | None = None
        # A model that is there already is left alone, unless something has been painted since.
        is_current = output.exists() and not strokes.changed_after(output)
        self._saved_state = self._state() if is_current else None

    @property
    def is_unsaved(self) -> bool:
        return self._state() != self._saved_state

    def segment(self, image: int, box: Box) -> Segmentation:
        with self._training:
            if self._latest is None or self._latest[0] != self.strokes.revision:
                (revision, _), model = self._fit(score=False)
                self._latest = revision, model
            return self._trainer.segment(self._latest[1], image, part=box)

    def save(self) -> PixelModel:
        """Score the model on strokes that are held out, and write it."""
        with self._training:
            self.strokes.refresh(everything=True)
            state, model = self._fit(score=True)
            model.save(self.output, force=self._force)
            self._saved_state, self.saved = state, model
        return model

    def _fit(self, *, score: bool) -> tuple[tuple[int, object], PixelModel]:
        with self.strokes.lock:
            if not self.strokes.can_train:
                raise TexloomError("paint two classes first")
            state, painted, classes = self._state(), self.strokes.painted(), self.strokes.classes()
        names = {own.value: own.name for own in classes}
        colors = {own.value: own.color for own in classes}
        return state, self._trainer.fit(painted, names=names, colors=colors, score=score)

    def _state(self) -> tuple[int, object]:
        """All that a saved model depends on."""
        with self.strokes.lock:
            pixels = self.strokes.pixels
            return self.strokes.revision, [c for c in self.strokes.classes() if c.value in pixels]
