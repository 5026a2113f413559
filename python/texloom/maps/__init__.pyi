from .mapping import texture_map as texture_map
from .mapping import write_map as write_map
