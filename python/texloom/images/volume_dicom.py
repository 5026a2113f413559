"""A folder of DICOM slices as one volume. Only pixels and geometry are kept of its files."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from texloom._utils.arrays import Floats
from texloom.errors import ImageError
from texloom.images.decoded import check_size
from texloom.images.volume import Volume
from texloom.images.volume_itk import itk_name, read_with_itk, simple_itk

_UNEVEN = 0.05
"""How far a slice may lie from its place in an even stack, as a share of the gap."""


def are_separate_images(folder: str, files: int) -> bool:
    """Whether each of a folder's DICOM files is a series of its own, as radiographs are."""
    try:
        return len(simple_itk().ImageSeriesReader.GetGDCMSeriesIDs(itk_name(folder))) == files
    # Reading the folder will say what is wrong.
    except (ImageError, RuntimeError):
        return False


def read_series(folder: Path) -> Volume:
    """Slices are ordered by position, and each is rescaled by its own slope and intercept."""
    finder = simple_itk().ImageSeriesReader
    series = finder.GetGDCMSeriesIDs(itk_name(folder))
    if not series:
        raise ImageError("it is a folder without a DICOM series")
    if len(series) > 1:
        raise ImageError(f"it holds {len(series)} DICOM series; put each in a folder of its own")
    first, *others = finder.GetGDCMSeriesFileNames(itk_name(folder), series[0])
    slices = [_slice(first)]
    check_size((1 + len(others)) * slices[0].shape[1], slices[0].shape[2], 1)
    slices += map(_slice, others)
    return _stacked(slices) if others else slices[0]


def _slice(file: str) -> Volume:
    try:
        return read_with_itk(Path(file), "GDCMImageIO")
    except ImageError as error:
        raise ImageError(f"its slice {Path(file).name}: {error.reason}") from None


def _stacked(slices: list[Volume]) -> Volume:
    first = slices[0]
    for other in slices:
        alike = np.allclose(other.affine[:3, 1:3], first.affine[:3, 1:3], atol=1e-3)
        if not alike or other.array.shape != (1, *first.array.shape[1:]):
            raise ImageError(
                "its DICOM files differ in size, spacing or orientation, or hold several frames "
                "each; keep only the slices of one scan in the folder"
            )
    # Along the slices' normal, down their rows, and along their columns.
    positions = np.array([one.origin for one in slices]) @ np.transpose(first.direction)
    order = np.argsort(positions[:, 0])
    gap = _gap(positions[order, 0])
    spacing = (gap, *np.array(first.spacing)[1:])
    if (np.ptp(positions[:, 1:], axis=0) > np.array(spacing[1:]) / 2).any():
        raise ImageError(
            "its slices are shifted against each other, as by a tilted gantry; "
            "convert it to an upright NIfTI, as dcm2niix does"
        )
    array = np.concatenate([slices[index].array for index in order])
    return replace(slices[order[0]], array=array, spacing=spacing)


def _gap(heights: Floats) -> float:
    gaps = np.diff(heights)
    if gaps.min() < 1e-3:
        raise ImageError(
            "several of its slices lie at one position, as with several phases or echoes; "
            "put each scan in a folder of its own"
        )
    gap = float(gaps.mean())
    if np.abs(heights - heights[0] - gap * np.arange(len(heights))).max() > _UNEVEN * gap:
        raise ImageError(
            f"a slice is missing, or the slices are unevenly spaced: the gaps are "
            f"{gaps.min():.4g} mm, but {gaps.max():.4g} mm after slice {gaps.argmax() + 1}"
        )
    return gap
