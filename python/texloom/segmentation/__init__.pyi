from .assessment import evaluate as evaluate
from .folders import segment_files as segment_files
from .jobs import Segmentation as Segmentation
from .pixel_model import PixelModel as PixelModel
from .pixel_training import Trainer as Trainer
from .pixel_training import train_segmenter as train_segmenter
from .scores import PixelScores as PixelScores
