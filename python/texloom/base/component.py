"""What descriptors, reducers and classifiers share: typed parameters and saved state."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Self,
    TypeVar,
    cast,
    dataclass_transform,
    get_type_hints,
)

import numpy as np

from texloom.base.constraints import AfterValidator, BeforeValidator
from texloom.base.scikit import BaseEstimator
from texloom.errors import ParameterError, unknown_name

if TYPE_CHECKING:
    import pydantic

T = TypeVar("T")

_SETTABLE = ("smallest", "needs_fit", "supports_masks")
"""Properties that a subclass may replace by a plain value."""
_NEVER_NUMBERS = ("bands", "channels", "color_space", "value_range")
"""Inherited parameters. One that a subclass declares as a number has been given another meaning."""


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _distinct(values: list[object]) -> list[object]:
    if not values or len(set(values)) < len(values):
        raise ValueError("it should list one or more values, each once")
    return values


Several = Annotated[Sequence[T], BeforeValidator(_listed), AfterValidator(_distinct)]
"""The type of a parameter that lists distinct values; a single value stands for a list of one."""


@dataclass_transform(kw_only_default=True, eq_default=False)
@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class Component(BaseEstimator):
    """A scikit-learn estimator whose parameters are its annotated class attributes.

    Every subclass becomes a keyword-only dataclass, so it inherits its parents' parameters and
    needs no ``__init__``. The annotations, which may carry pydantic constraints, validate the
    parameters wherever they come from: Python, a spec or the command line.

    Examples
    --------
    >>> class Threshold(texloom.Component):
    ...     level: int = 128
    >>> Threshold(level=10).get_params()
    {'level': 10}
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A subclass's own @dataclass leaves these alone only if the class itself has them.
        for name in "__eq__", "__hash__", "__repr__":
            setattr(cls, name, getattr(cls, name))
        dataclasses.dataclass(kw_only=True, eq=False, repr=False)(cls)
        # Else help() would spell out every pydantic constraint. The docstrings give the types.
        cls.__init__.__annotations__ = {}
        for field in dataclasses.fields(cls):
            if why := _why_reserved(cls, field.name):
                message = f"{cls.__name__} cannot have a parameter {field.name!r}, as {why}"
                raise ParameterError(f"{message}; give it another name", field.name)

    @classmethod
    @functools.cache
    def parameter_types(cls) -> "dict[str, pydantic.TypeAdapter[Any]]":
        """A validator, which can also give a JSON Schema, for each parameter."""
        import pydantic

        hints = get_type_hints(cls, include_extras=True)
        config = pydantic.ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
        return {
            field.name: pydantic.TypeAdapter(hints[field.name], config=config)
            for field in dataclasses.fields(cls)
        }

    def check(self) -> None:
        """Override to raise `ParameterError` for parameters that do not go together."""

    def validated(self) -> Self:
        """A shallow copy, fitted state included, whose parameters have their declared types."""
        ready = copy.copy(self)
        for name, valid in _valid_defaults(cast("Hashable", type(self))).items():
            value = _plain(getattr(self, name))
            setattr(ready, name, value if repr(value) == valid else _checked(self, name, value))
        ready.check()
        return ready

    def set_params(self, **parameters: Any) -> Self:
        for name in parameters:
            if name.partition("__")[0] not in parameter_names(self):
                raise ParameterError(unknown_name("parameter", name, parameter_names(self)), name)
        return super().set_params(**parameters)

    def get_state(self) -> dict[str, Any]:
        """What `fit` learned, as JSON values and numeric arrays: the attributes ending in _."""
        return {name: value for name, value in vars(self).copy().items() if _is_learned(name)}

    def set_state(self, state: Mapping[str, Any]) -> Self:
        """Become fitted, from what `get_state` gave."""
        for name in filter(_is_learned, state):
            setattr(self, name, state[name])
        return self


def parameter_names(component: Component) -> Collection[str]:
    return _valid_defaults(cast("Hashable", type(component))).keys()


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("texloom.")


def build(estimator: type[BaseEstimator], parameters: Mapping[str, Any]) -> Any:
    """Construct a component, or a plain scikit-learn estimator, refusing bad parameters now."""
    known = estimator._get_param_names()
    for name in parameters:
        if name not in known:
            raise ParameterError(unknown_name("parameter", name, known), name)
    try:
        built = estimator(**parameters)
    except TypeError as error:
        raise ParameterError(str(error)) from None
    return built.validated() if isinstance(built, Component) else built


def written(value: Any, name_of: Callable[[type], str]) -> Any:
    """A component as a spec has it, ``{name: {parameter: value}}``, and so with its members.

    `n_jobs` is left out, since it changes no result.
    """
    if isinstance(value, Component):
        return {name_of(type(value)): parameters_of(value, name_of)}
    return [written(item, name_of) for item in value] if isinstance(value, list | tuple) else value


def parameters_of(estimator: Any, name_of: Callable[[type], str]) -> dict[str, Any]:
    """The parameters that decide a component's results, or all those of another estimator."""
    if not isinstance(estimator, Component):
        return estimator.get_params(deep=False)
    values = estimator.validated().get_params(deep=False)
    return {key: written(value, name_of) for key, value in values.items() if key != "n_jobs"}


def explain(error: "pydantic.ValidationError") -> str:
    """One sentence. Of a union's failures, prefer those of a member whose type was right."""
    problems = error.errors()
    nearest = [p for p in problems if not p["type"].endswith(("_type", "_parsing", "instance_of"))]
    reasons = (p["msg"].removeprefix("Value error, ") for p in nearest or problems)
    return ", or ".join(dict.fromkeys(r.replace("Input should", "it should") for r in reasons))


@functools.cache
def _valid_defaults(cls: type[Component]) -> dict[str, str | None]:
    """For each parameter, the `repr` of a default that validation would leave as it is.

    A test sees to it that ours are such. A plugin's may need converting, as do those marked so.
    """
    return {
        field.name: repr(_plain(field.default))
        if is_built_in(cls) and not field.metadata.get("validate_default")
        else None
        for field in dataclasses.fields(cls)
    }


def _checked(component: Component, name: str, value: object) -> object:
    from pydantic import ValidationError

    try:
        return component.parameter_types()[name].validate_python(value)
    except ValidationError as error:
        raise ParameterError(f"{name}={value!r}: {explain(error)}", name) from None


def _why_reserved(cls: type[Component], name: str) -> str | None:
    if name.endswith("_") or "__" in name:
        return "a name with a final _ holds what fit learned, and __ reaches into a member"
    if name == "self":
        return "methods take that name for the object"
    for base in cls.__mro__[1:]:
        if name not in getattr(base, "__dataclass_fields__", ()):
            if hasattr(type(vars(base).get(name)), "__get__") and name not in _SETTABLE:
                return f"that would hide {base.__name__}.{name}"
        elif name in _NEVER_NUMBERS and is_built_in(base):
            default = getattr(cls, name)
            if _is_number(default) and _is_number(
                cls.parameter_types()[name].validate_python(default)
            ):
                return f"it has one from {base.__name__}, which says how images are read"
    return None


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value
