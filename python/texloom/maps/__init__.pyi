from .mapping import texture_map as texture_map
from .mapping import write_map as write_map
from .segmentation import Segmentation as Segmentation
from .segmentation import segment as segment
from .segmentation import write_segmentation as write_segmentation
from .training import cluster as cluster
from .training import train_on_raster as train_on_raster
