"""Maps of classes, under their public names. `texloom.segmentation` makes them."""

from texloom.segmentation.jobs import Segmentation
from texloom.segmentation.segmenting import segment, write_segmentation
from texloom.segmentation.training import cluster, train_on_raster

__all__ = ["Segmentation", "cluster", "segment", "train_on_raster", "write_segmentation"]
