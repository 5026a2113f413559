from .batch import inspect_files as inspect_files
from .defects import Defect as Defect
from .detector import Detector as Detector
from .detector import Inspection as Inspection
from .evaluation import DetectionScores as DetectionScores
from .surfaces import surface as surface
from .surfaces import write_surfaces as write_surfaces
from .training import train_detector as train_detector
