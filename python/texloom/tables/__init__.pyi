from .extraction import Table as Table
from .extraction import extract as extract
from .extraction import load_calibration as load_calibration
from .extraction import save_calibration as save_calibration
