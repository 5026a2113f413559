from .classes import Segmentation as Segmentation
from .classes import cluster as cluster
from .classes import segment as segment
from .classes import train_on_raster as train_on_raster
from .classes import write_segmentation as write_segmentation
from .mapping import texture_map as texture_map
from .mapping import write_map as write_map
