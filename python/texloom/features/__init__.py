"""The feature engine: fitting a descriptor, and describing regions of images.

Batching, masks, skipping, the cache, progress and Dask are written here once, for every job::

    extractor = features.fit(descriptor, images)
    for batch in extractor.describe(images, regions=Tiles(128, edge="shift")):
        batch.indices, batch.boxes, batch.rows
"""

from texloom.features.extractor import Batch, Extractor, fit
from texloom.features.objects import Objects
from texloom.features.regions import Boxes, Regions, Tiles

__all__ = ["Batch", "Boxes", "Extractor", "Objects", "Regions", "Tiles", "fit"]
