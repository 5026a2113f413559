from .extraction import extract as extract
from .extraction import load_calibration as load_calibration
from .extraction import save_calibration as save_calibration
from .frames import measure as measure
from .table import Table as Table
