"""A folder of DICOM slices as one volume. Only pixels and geometry are kept of its files."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from texloom._utils.arrays import Floats
from texloom.errors import ImageError
from texloom.images.decoded import check_size
from texloom.images.volume import Volume
from texloom.images.volume_formats import is_dicom
from texloom.images.volume_itk import itk_name, read_with_itk, simple_itk

_UNEVEN = 0.05
"""How far a slice may lie from its place in an even stack, as a share of the gap."""

_STORAGE_CLASS = re.compile(rb"\x02\x00\x02\x00UI..([\d.]+)[\x00 ]?\x02\x00", re.DOTALL)
"""The tag (0002,0002) at the start of every file, which says what kind of thing it holds."""

_CONTOURS = {"1.2.840.10008.5.1.4.1.1.481.3": "RTSTRUCT", "1.2.840.10008.5.1.4.1.1.66.4": "SEG"}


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
    files = list(map(Path, finder.GetGDCMSeriesFileNames(itk_name(folder), series[0])))
    _require_every_slice(folder, files)
    slices = [_slice(files[0])]
    check_size(len(files) * slices[0].shape[1], slices[0].shape[2], 1)
    slices += map(_slice, files[1:])
    return _stacked(slices) if len(slices) > 1 else slices[0]


def read_dicom_file(file: Path) -> Volume:
    if kind := _CONTOURS.get(_storage_class(file)):
        raise ImageError(f"it is a DICOM {kind}; convert it to NIfTI or NRRD, as 3D Slicer does")
    return read_with_itk(file, "GDCMImageIO")


def _storage_class(file: Path) -> str:
    """Empty if the file is too damaged to say."""
    with file.open("rb") as stream:
        found = _STORAGE_CLASS.search(stream.read(512))
    return found[1].decode() if found else ""


def _require_every_slice(folder: Path, found: Sequence[Path]) -> None:
    """ITK passes over a slice that it cannot parse, as it does over a report or contours."""
    names, kind = {file.name for file in found}, _storage_class(found[0])
    for file in sorted(folder.iterdir()):
        is_other = file.name not in names and not file.name.startswith(".") and file.is_file()
        if is_other and is_dicom(str(file)) and _storage_class(file) in ("", kind):
            raise ImageError(f"its slice {file.name}: it is damaged, or cut short")


def _slice(file: Path) -> Volume:
    try:
        return read_dicom_file(file)
    except ImageError as error:
        raise ImageError(f"its slice {file.name}: {error.reason}") from None


def _stacked(slices: list[Volume]) -> Volume:
    first = slices[0]
    for other in slices:
        if other.spacing is None:
            raise ImageError("its slices do not state the size of their pixels")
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
