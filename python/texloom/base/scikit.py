"""What components take from scikit-learn: `BaseEstimator`, its mixins and `clone`.

Importing any of scikit-learn imports most of scipy, and pandas if it is there, which takes several
times as long as describing a thousand images. So the command line may choose the small stand-ins
below. A program that imports texloom always gets the real ones.
"""

import copy
import inspect
import sys
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator as BaseEstimator
    from sklearn.base import ClassifierMixin as ClassifierMixin
    from sklearn.base import ClassNamePrefixFeaturesOutMixin as ClassNamePrefixFeaturesOutMixin
    from sklearn.base import OneToOneFeatureMixin as OneToOneFeatureMixin
    from sklearn.base import TransformerMixin as TransformerMixin
    from sklearn.base import clone as clone


def use_stand_ins() -> None:
    """Call it before any component is imported. It does nothing if scikit-learn is loaded."""
    if "sklearn" not in sys.modules:
        globals().update(_STAND_INS)


def __getattr__(name: str) -> Any:
    if name not in _STAND_INS:
        raise AttributeError(name)
    import sklearn.base

    return getattr(sklearn.base, name)


class SmallEstimator:
    @classmethod
    def _get_param_names(cls) -> list[str]:
        return sorted(inspect.signature(cls).parameters)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name in self._get_param_names():
            value = getattr(self, name)
            if deep and _is_estimator(value):
                found |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
            found[name] = value
        return found

    def set_params(self, **parameters: Any) -> Self:
        for key in sorted(parameters, key=len):
            name, _, inner = key.partition("__")
            if inner:
                getattr(self, name).set_params(**{inner: parameters[key]})
            else:
                setattr(self, name, parameters[key])
        return self

    def __repr__(self) -> str:
        declared = inspect.signature(type(self)).parameters
        shown = {name: repr(value) for name, value in self.get_params(deep=False).items()}
        changed = (f"{k}={text}" for k, text in shown.items() if text != repr(declared[k].default))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_clone__(self) -> Self:
        return _rebuilt(self)

    def __sklearn_tags__(self) -> Any:
        """For a plugin that uses a reducer or classifier, or calls `check_is_fitted(self)`."""
        from sklearn.utils import Tags, TargetTags

        return Tags(None, TargetTags(required=False))


class SmallClassifier:
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """For a plugin that tunes a classifier with scikit-learn's searches."""
        from sklearn.base import ClassifierMixin

        return ClassifierMixin.score(self, X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags


class NoFeatureNames:
    """No command asks a reducer for the names of its columns."""


class SmallTransformer:
    def fit_transform(self: Any, X: Any, y: Any = None) -> Any:
        return self.fit(X, y).transform(X)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.transformer_tags = TransformerTags()
        return tags


def small_clone(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(small_clone, value))
    if not _is_estimator(value):
        return copy.deepcopy(value)
    if hasattr(type(value), "__sklearn_clone__"):
        return value.__sklearn_clone__()
    return _rebuilt(value)


def _rebuilt(value: Any) -> Any:
    return type(value)(**{name: small_clone(v) for name, v in value.get_params(deep=False).items()})


def _is_estimator(value: object) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


_STAND_INS = {
    "BaseEstimator": SmallEstimator,
    "TransformerMixin": SmallTransformer,
    "ClassifierMixin": SmallClassifier,
    "ClassNamePrefixFeaturesOutMixin": NoFeatureNames,
    "OneToOneFeatureMixin": NoFeatureNames,
    "clone": small_clone,
}
