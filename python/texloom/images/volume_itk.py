"""NRRD, MetaImage and DICOM files, through SimpleITK."""

import importlib
import math
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from texloom._utils.files import PathLike
from texloom.errors import ImageError
from texloom.images.decoded import check_size
from texloom.images.volume import Volume

_PIXEL_SPACINGS = {"0028|0030", "0018|1164", "0018|2010"}
_FRAME_TIMES = {"0018|1063", "0018|1065"}
"""DICOM's tags."""

_NRRD_HEADER_BYTES = 1 << 20
_MICROMETRES = ("um", "micron", "microns", "micrometer", "micrometre", "μm")


def reader_library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise ImageError("it needs the volumes extra: pip install 'texloom[volumes]'") from None


def simple_itk() -> Any:
    itk = reader_library("SimpleITK")
    # Its warnings go straight to the terminal, and can quote a file's header.
    itk.ProcessObject.SetGlobalWarningDisplay(False)
    return itk


def itk_name(path: PathLike) -> str:
    """A name that is not valid Unicode would end the process."""
    name = os.fspath(path)
    if name != name.encode(errors="replace").decode():
        raise ImageError("SimpleITK cannot open a name that is not UTF-8; rename it")
    return name


def read_with_itk(path: Path, decoder: str) -> Volume:
    itk = simple_itk()
    reader = itk.ImageFileReader()
    reader.SetImageIO(decoder)
    reader.SetFileName(itk_name(path))
    try:
        reader.ReadImageInformation()
        size, channels = reader.GetSize(), reader.GetNumberOfComponents()
        shape = volume_shape(size, channels)
        image = reader.Execute()
    except RuntimeError as error:
        raise ImageError("it is damaged, cut short, or holds no image") from error
    known = min(len(size), 3)
    direction, spacing, origin = np.eye(3), np.ones(3), np.zeros(3)
    direction[:known, :known] = np.reshape(image.GetDirection(), (len(size), -1))[:known, :known]
    spacing[:known], origin[:known] = image.GetSpacing()[:known], image.GetOrigin()[:known]
    volume = Volume(
        np.asarray(_Pixels(image, itk)).reshape(shape if channels == 1 else (*shape, channels)),
        spacing[::-1].tolist(),
        origin=origin.tolist(),
        direction=direction.T[::-1].tolist(),
        unit="mm",
    )
    # ITK gives a file that states no spacing one of 1, and says nothing of units.
    if decoder == "GDCMImageIO":
        return _as_dicom_states(volume, set(image.GetMetaDataKeys()))
    return _as_nrrd_states(volume, path) if decoder == "NrrdImageIO" else volume


def _as_dicom_states(volume: Volume, tags: set[str]) -> Volume:
    frames = volume.shape[0]
    if frames > 1 and tags & _FRAME_TIMES:
        raise ImageError(f"its {frames} frames are time points; save each as a file")
    # A file of several frames keeps its spacing in nested tags, which ITK reads but does not list.
    if frames == 1 and not tags & _PIXEL_SPACINGS and np.all(np.array(volume.spacing)[1:] == 1):
        return Volume(volume.array)
    return volume


def _as_nrrd_states(volume: Volume, path: Path) -> Volume:
    with path.open("rb") as file:
        start = re.split(rb"\n\r?\n", file.read(_NRRD_HEADER_BYTES), maxsplit=1)[0]
    header = start.decode(errors="replace")
    if not re.search(r"(?im)^(space ?directions|spacings|space ?origin):", header):
        return Volume(volume.array)
    if stated := re.search(r'(?im)^(?:space ?)?units:[ "]*"([^" ]+)"', header):
        return replace(volume, unit="µm" if stated[1].lower() in _MICROMETRES else stated[1])
    return volume


def volume_shape(size: tuple[int, ...], channels: int) -> tuple[int, ...]:
    """Slices, rows and columns, from a file's size, which starts with its columns."""
    if math.prod(size[3:]) > 1:
        raise ImageError(
            f"it holds {math.prod(size[3:])} volumes, such as time points; save each as a file"
        )
    columns, rows, slices = (*size, 1, 1)[:3]
    check_size(slices * rows, columns, channels)
    return slices, rows, columns


class _Pixels:
    """Lends an image's memory to an array, which keeps the image alive. A copy would double it."""

    def __init__(self, image: Any, itk: Any) -> None:
        self._image = image
        self.__array_interface__ = itk.GetArrayViewFromImage(image).__array_interface__
