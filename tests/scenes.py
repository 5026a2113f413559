"""Rasters for the tests of maps and segmentation."""

import numpy as np
import rasterio
from rasterio.transform import Affine

TRANSFORM = Affine(2, 0, 500_000, 0, -2, 4_100_000)
CRS = "EPSG:32633"


def write_geotiff(path, pixels, **options):
    bands = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    count, height, width = bands.shape
    options = {"driver": "GTiff", "crs": CRS, "transform": TRANSFORM, **options}
    with rasterio.open(
        path, "w", width=width, height=height, count=count, dtype=bands.dtype, **options
    ) as file:
        file.write(bands)
    return path
