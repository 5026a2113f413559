from .best_result import winner as winner
from .kinds import load_model as load_model
from .model import Evaluation as Evaluation
from .model import Model as Model
from .predictions import Prediction as Prediction
from .predictions import Predictions as Predictions
from .training import train as train
