"""NRRD, MetaImage and DICOM files, through SimpleITK."""

import importlib
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from texloom._utils.files import PathLike
from texloom.errors import ImageError
from texloom.images.decoded import check_size
from texloom.images.volume import Volume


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
    return Volume(
        np.asarray(_Pixels(image, itk)).reshape(shape if channels == 1 else (*shape, channels)),
        spacing[::-1].tolist(),
        origin=origin.tolist(),
        direction=direction.T[::-1].tolist(),
        unit="mm",
    )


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
