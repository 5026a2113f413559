"""The pixels behind tests/stored: whole-number arithmetic, which no upgrade changes."""

import numpy as np
import tifffile


def pattern(kind, seed, shape=(32, 32)):
    """Values from 0 to 4,000. Each kind, 0 to 2, is coarser than the one before."""
    down, across = np.indices(shape)
    grain = 1 + 2 * kind

    def noise(y, x):
        return ((y * 7919 + x * 104_729 + seed * 611_953) ** 2 // 97 + y * x) % 2001

    return noise(down // grain, across // grain) * 3 // 2 + noise(across, down) // 2


def two_bands(kind, seed, shape=(32, 32)):
    """16-bit: a bright band with a hot pixel, and a dim one."""
    bright, dim = 2000 + 9 * pattern(kind, seed, shape), 100 + pattern(2 - kind, seed, shape) // 8
    bright[3, 5] = 65_535
    return np.dstack([bright, dim]).astype(np.uint16)


def floats(kind, seed):
    return np.float32(pattern(kind, seed) / 64 - 20)


def scene(seed):
    """Three strips of `two_bands`, 96 × 144."""
    return np.hstack([two_bands(kind, seed, (96, 48)) for kind in range(3)])


def probes(form):
    """New images of each kind, and one that leaves the training images' range."""
    return [form(kind, 100 + kind) for kind in range(3)] + [form(1, 104) * 3 // 2]


def write_files(folder):
    """An OME-TIFF of three named channels, and a TIFF whose near infrared is tagged as alpha."""
    bands = np.dstack([pattern(band % 3, 7 + band) // 16 for band in range(4)]).astype(np.uint8)
    metadata = {"axes": "CYX", "Channel": {"Name": ["DNA", "Actin", "Mito"]}}
    named, infrared = folder / "named.ome.tif", folder / "infrared.tif"
    planes = np.moveaxis(bands[..., :3], 2, 0)
    tifffile.imwrite(named, planes, photometric="minisblack", metadata=metadata)
    tifffile.imwrite(infrared, bands, photometric="rgb", extrasamples=["unassalpha"])
    return {"named": named, "infrared": infrared}
