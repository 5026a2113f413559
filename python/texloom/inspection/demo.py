"""Training, inspecting and scoring on a generated cloth, which needs no download."""

from pathlib import Path

from texloom.inspection.batch import inspect_files
from texloom.inspection.evaluation import DetectionScores
from texloom.inspection.surfaces import write_surfaces
from texloom.inspection.training import train_detector


def run_demo(folder: Path, *, force: bool, n_jobs: int | None) -> DetectionScores:
    """Write ``cloth/`` in MVTec's layout, ``cloth.model`` and ``inspection/``."""
    images = folder / "cloth"
    write_surfaces(images)
    detector = train_detector(images, n_jobs=n_jobs)
    detector.save(folder / "cloth.model", force=force)
    inspect_files(detector, images / "test", folder / "inspection", force=force)
    return detector.evaluate(images)
