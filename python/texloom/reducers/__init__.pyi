from .none import NoReduction as NoReduction
