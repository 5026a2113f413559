"""Which files hold volumes."""

import os

from texloom.images.formats import SUFFIXES, suffix_of

DICOM = (".dcm", ".dicom", ".ima")
ITK_DECODERS = {
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}
VOLUMES = frozenset({".nii", ".nii.gz", *DICOM, *ITK_DECODERS})


def is_dicom(name: str) -> bool:
    """Scanners often write no suffix, or end the name with a number."""
    if (suffix := suffix_of(name)) in SUFFIXES:
        return suffix in DICOM
    base = os.path.basename(name)  # noqa: PTH119
    if base == "DICOMDIR" or ("." in base and not base.rpartition(".")[2].isdigit()):
        return False
    if not os.path.isfile(name) or not os.access(name, os.R_OK):  # noqa: PTH113
        return False
    with open(name, "rb") as file:  # noqa: PTH123
        return file.read(132)[128:] == b"DICM"


def is_volume_file(name: str) -> bool:
    """Or a folder, which stands for its DICOM series. A TIFF stack is told by its content."""
    if (suffix := suffix_of(name)) in SUFFIXES:
        return suffix in VOLUMES
    return os.path.isdir(name) or is_dicom(name)  # noqa: PTH112
