"""A description of every registered component, and of what is wrong with any."""

import inspect
from typing import Any

from texloom.errors import TexloomError
from texloom.plugins.registry import Entry, installed


def catalogue() -> dict[str, list[dict[str, Any]]]:
    """Lists under "descriptors", "reducers", "classifiers" and "problems". Loads every plugin."""
    registry = installed()
    listed = {
        f"{kind}s": [_describe(entry) for entry in entries.values()]
        for kind, entries in registry.entries.items()
    }
    problems = [{"plugin": plugin, "error": error} for plugin, error in registry.problems]
    return {**listed, "problems": problems}


def _describe(entry: Entry) -> dict[str, Any]:
    described = {"name": entry.name, "plugin": entry.plugin}
    try:
        component = entry.load()
    except TexloomError as error:
        return {**described, "error": str(error)}
    parameters = inspect.signature(component).parameters.values()
    documentation = inspect.cleandoc(component.__doc__ or "")
    return {
        **described,
        "summary": documentation.partition("\n")[0],
        "parameters": {p.name: None if p.default is p.empty else p.default for p in parameters},
        "documentation": documentation,
    }
