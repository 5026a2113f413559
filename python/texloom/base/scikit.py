"""What components take from scikit-learn: the real thing, unless `stand_ins` was chosen."""

from typing import TYPE_CHECKING

from texloom.base import stand_ins

if TYPE_CHECKING or not stand_ins.chosen:
    from sklearn.base import BaseEstimator, TransformerMixin, clone
else:
    from texloom.base.stand_ins import BaseEstimator, TransformerMixin, clone

__all__ = ["BaseEstimator", "TransformerMixin", "clone"]
