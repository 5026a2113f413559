"""The base of descriptors whose kernel can follow a moving window."""

from texloom._utils.arrays import Array, Integers
from texloom.descriptors.base import KernelDescriptor
from texloom.images.stack import Image


class SlidingDescriptor(KernelDescriptor):
    """A `KernelDescriptor` that `Slides`."""

    def slide(self, image: Image, rows: Integers, columns: Integers, features: Integers) -> Array:
        kernel = self.kernel(image.pixels.shape[2])
        return kernel.slide(image.stack(), rows.tolist(), columns.tolist(), features.tolist())
