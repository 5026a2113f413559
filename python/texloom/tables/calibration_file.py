"""A fitted descriptor as a file, so that later tables compare with this one."""

from texloom import saved
from texloom.descriptors.base import Descriptor
from texloom.files import PathLike

VERSION = 1


def save_calibration(descriptor: Descriptor, path: PathLike) -> None:
    """Save a fitted descriptor: its name, its parameters and what it learned."""
    saved.write(path, "calibration", VERSION, saved.pack_descriptor(descriptor.ready()))


def load_calibration(path: PathLike) -> Descriptor:
    """The fitted descriptor that `save_calibration` was given."""
    return saved.read(path, "calibration", VERSION, saved.unpack_descriptor)
