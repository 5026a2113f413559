"""A JSON Schema of specs, for editors, with the parameters of every installed component."""

import inspect
from typing import Any

import pydantic

from texloom.base.component import Component
from texloom.errors import TexloomError
from texloom.experiment.choices import TABLE
from texloom.experiment.spec import PROTOCOLS, DatasetSection, SpecSection
from texloom.plugins import registry
from texloom.plugins.registry import ALL_KINDS, Kind
from texloom.plugins.resolve import MEMBERS

Schema = dict[str, Any]


def json_schema() -> Schema:
    """Give the JSON Schema of specs, for an editor. It covers the installed plugins.

    It knows each value's type and limits; `run` also checks that values go together.

    Returns
    -------
    dict
        What ``texloom schema`` prints.

    Examples
    --------
    >>> "descriptors" in texloom.experiment.json_schema()["properties"]
    True
    """
    dataset = DatasetSection.model_json_schema()
    dataset["properties"]["protocol"] = _reference("protocol")
    protocols = {name: kind.model_json_schema() for name, kind in PROTOCOLS.items()}
    definitions: dict[str, Schema] = {
        "dataset": {"anyOf": [{"type": "string"}, dataset]},
        "protocol": _named(protocols),
        **{str(kind): _components(kind) for kind in ALL_KINDS},
    }
    schema = SpecSection.model_json_schema()
    schema["properties"] |= {f"{kind}s": _one_or_more(_or_local(kind)) for kind in ALL_KINDS}
    schema["properties"]["datasets"] = _one_or_more(_reference("dataset"))
    schema["properties"]["plugins"] |= _one_or_more({"type": "string", "pattern": r"\.py$"})
    schema["if"] = {"not": {"required": ["plugins"]}}
    schema["then"] = {
        "properties": {f"{kind}s": _one_or_more(_reference(kind)) for kind in ALL_KINDS}
    }
    schema["properties"] |= {key: _reference(key) for key in ("dataset", "protocol")}
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {**draft, **schema, "title": "texloom spec", "$defs": definitions}


def _components(kind: Kind) -> Schema:
    schemas: dict[str, Schema] = {}
    for name, entry in registry.installed().entries[kind].items():
        try:
            schemas[name] = _parameters(entry.load())
        except TexloomError:
            continue  # `texloom plugins` says why it failed to load.
    if kind == "descriptor":
        schemas[TABLE] = {"type": "string", "description": "A file of features made elsewhere."}
    return _named(schemas)


def _or_local(kind: Kind) -> Schema:
    """What a spec's own files offer is not known here, and may be a member of a `concat`."""
    known = [name for name in registry.installed().entries[kind] if name != "concat"]
    other = {"type": "object", "propertyNames": {"not": {"enum": known}}, "maxProperties": 1}
    return {"anyOf": [_reference(kind), {"type": "string"}, other]}


def _parameters(component: Any) -> Schema:
    types = component.parameter_types() if issubclass(component, Component) else {}
    members = _list(_reference("descriptor"))
    properties = {
        name: members if name == MEMBERS else _varying(_value(types.get(name)))
        for name in component._get_param_names()
    }
    schema = _object(properties)
    summary = {"description": (inspect.getdoc(component) or "").partition("\n")[0]}
    return summary | ({"anyOf": [members, schema]} if MEMBERS in properties else schema)


def _value(adapter: pydantic.TypeAdapter[Any] | None) -> Schema:
    try:
        schema = adapter.json_schema() if adapter else {}
    except pydantic.PydanticInvalidForJsonSchema:
        return {}
    if "$defs" in schema:
        return {}
    # Where a list of any length is wanted, one value stands for a list of one.
    forms = schema.get("anyOf", [schema])
    return {"anyOf": forms + [form["items"] for form in forms if "items" in form]}


def _varying(value: Schema) -> Schema:
    several = _object({"grid": _list(value), "tune": _list(value)})
    return {"anyOf": [value, several | {"minProperties": 1, "maxProperties": 1}]}


def _named(schemas: dict[str, Schema]) -> Schema:
    """``name``, ``name:`` or ``name: {parameters}``."""
    optional = {name: {"anyOf": [schema, {"type": "null"}]} for name, schema in schemas.items()}
    mapping = _object(optional) | {"minProperties": 1, "maxProperties": 1}
    return {"anyOf": [{"enum": list(schemas)}, mapping]}


def _object(properties: dict[str, Any]) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item, "minItems": 1}


def _one_or_more(item: Schema) -> Schema:
    return {"anyOf": [item, _list(item)]}


def _reference(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}
