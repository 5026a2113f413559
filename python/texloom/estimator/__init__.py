"""The public name of the wrapper that saves a plain scikit-learn estimator."""

from texloom.base.estimator import Refitted

__all__ = ["Refitted"]
