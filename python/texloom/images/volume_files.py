"""Reading volumes. Only their values and geometry are kept, and nothing else of their headers."""

import os
from pathlib import Path

import numpy as np

from texloom._utils.arrays import Array
from texloom._utils.files import PathLike
from texloom.errors import ImageError
from texloom.images.formats import TIFF, suffix_of
from texloom.images.read import read_raw
from texloom.images.volume import Volume
from texloom.images.volume_dicom import read_dicom_file, read_series
from texloom.images.volume_formats import ITK_DECODERS, is_dicom, is_volume_file
from texloom.images.volume_itk import read_with_itk, reader_library, volume_shape

_MILLIMETRES = {"meter": 1000, "micron": 0.001}


def read_volume(path: PathLike, mask: PathLike | None = None) -> Volume:
    """Read a NIfTI, NRRD, MetaImage or DICOM file, a folder of DICOM slices, or a TIFF stack.

    All but TIFF need ``pip install 'texloom[volumes]'``. Values are rescaled as the file says, so
    a CT is in Hounsfield units. Slices stay as they are stored.

    Parameters
    ----------
    path
        The file or folder.
    mask
        A volume that is not 0 in the region to measure. It is aligned by its coordinates.

    Returns
    -------
    Volume
        Its slices, spacing and coordinates, and the mask if one is given.

    Examples
    --------
    >>> import nibabel
    >>> import numpy as np
    >>> import texloom
    >>> scan = nibabel.Nifti1Image(np.zeros((5, 4, 3)), np.diag([0.5, 0.5, 2, 1]))
    >>> scan.to_filename("scan.nii.gz")
    >>> volume = texloom.read_volume("scan.nii.gz")
    >>> volume.shape, volume.spacing
    ((3, 4, 5), (2.0, 0.5, 0.5))
    """
    try:
        volume = _read(Path(path))
        return volume if mask is None else volume.with_mask(aligned_file(volume, mask))
    except ImageError as error:
        raise ImageError(error.reason, os.fspath(path)) from error.__cause__
    # Each decoder has exceptions of its own for a damaged file.
    except Exception as error:
        reason = getattr(error, "strerror", None) or "it is damaged, or cut short"
        raise ImageError(reason, os.fspath(path)) from error


def aligned_file(volume: Volume, path: PathLike) -> Array:
    """The numbers of a mask or label volume's file, on a volume's grid."""
    try:
        return volume.aligned(read_volume(path))
    except ImageError as error:
        raise ImageError(f"its mask {path}: {error.reason}") from None


def read_source(path: PathLike) -> Array | Volume:
    """An image as `read_raw` gives it, or a volume."""
    try:
        return read_raw(path)
    except ImageError:
        if not (is_volume_file(os.fspath(path)) or is_stack(path)):
            raise
    return read_volume(path)


def is_stack(path: PathLike) -> bool:
    """Whether it is a TIFF whose pages could be slices."""
    if suffix_of(os.fspath(path)) not in TIFF:
        return False
    from texloom.images.volume_tiff import has_slices

    return has_slices(path)


def _read(path: Path) -> Volume:
    path.stat()
    suffix = suffix_of(os.fspath(path))
    if path.is_dir():
        return read_series(path)
    if suffix in (".nii", ".nii.gz"):
        return _nifti(path)
    if suffix in ITK_DECODERS:
        return read_with_itk(path, ITK_DECODERS[suffix])
    if is_dicom(os.fspath(path)):
        return read_dicom_file(path)
    if suffix not in TIFF:
        raise ImageError("it is not a volume: give NIfTI, NRRD, MetaImage, DICOM or a TIFF stack")
    from texloom.images.volume_tiff import read_stack

    return read_stack(path)


def _nifti(path: Path) -> Volume:
    """By nibabel, since ITK turns NaN into 0 and pads a file that is cut short."""
    image = reader_library("nibabel").load(path, mmap=False)
    header, shape = image.header, volume_shape(image.shape, 1)
    stored, slope, intercept = (
        image.dataobj.get_unscaled(),
        image.dataobj.slope,
        image.dataobj.inter,
    )
    if (slope, intercept) != (1, 0):
        # Half the memory of what nibabel would choose, and exact for a CT.
        exact = stored.dtype.itemsize <= 2 and slope == 1 and float(intercept).is_integer()
        stored = stored.astype(np.float32 if exact else np.float64)
        stored *= slope
        stored += intercept
    # NIfTI's x and y point the other way from DICOM's.
    affine = image.affine[:3] * [[-1], [-1], [1]] * _MILLIMETRES.get(header.get_xyzt_units()[0], 1)
    steps = affine[:, 2::-1].T
    # The header holds single precision, so that is all that a turned axis's length has.
    spacing = np.linalg.norm(steps, axis=1).astype(np.float32)
    return Volume(
        stored.T.reshape(shape).astype(stored.dtype.newbyteorder("="), copy=False),
        [float(str(step)) for step in spacing],
        origin=affine[:, 3].tolist() if header["sform_code"] or header["qform_code"] else None,
        direction=(steps / spacing[:, None]).tolist(),
        unit="mm",
    )
