from .dataset import Dataset as Dataset
from .dataset import load_dataset as load_dataset
