"""What is public: the reference shows these names, and the tests check their docstrings."""

import inspect
from types import ModuleType

import texloom


def public_names() -> dict[str, dict[str, object]]:
    """Each module's classes and functions, under the shortest path that leads to them."""
    found: dict[str, dict[str, object]] = {}
    seen: list[object] = []
    modules = [texloom]
    for module in modules:
        for name, value in exported(module).items():
            if any(value is other for other in seen):
                continue
            seen.append(value)
            if inspect.ismodule(value):
                modules.append(value)
            elif inspect.isclass(value) or inspect.isfunction(value):
                found.setdefault(module.__name__, {})[name] = value
    return found


def exported(module: ModuleType) -> dict[str, object]:
    """The names in ``__all__``, or else those that the module itself defines."""
    if hasattr(module, "__all__"):
        return {name: getattr(module, name) for name in module.__all__}
    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
    }
