import json
from typing import Any

import click

from texloom.errors import TexloomError, unknown_name


@click.command()
@click.argument("name", required=False, help="Print the method and parameters of this one.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def plugins(name: str | None, as_json: bool) -> None:
    """List the descriptors, filter banks, reducers and classifiers."""
    from texloom.plugins.catalogue import catalogue

    listed = catalogue()
    if name is not None:
        named = {
            item["name"]: item for items in listed.values() for item in items if "name" in item
        }
        if name not in named:
            raise TexloomError(unknown_name("component", name, named))
        print(_json(named[name]) if as_json else _page(named[name]))
    elif as_json:
        print(_json(listed))
    else:
        sections = ([kind, *map(_line, items)] for kind, items in listed.items() if items)
        print("\n\n".join("\n".join(section) for section in sections))


def _json(value: object, indent: int | None = 2) -> str:
    return json.dumps(value, indent=indent, default=repr)


def _line(item: dict[str, Any]) -> str:
    source = "" if item["plugin"] == "texloom" or "error" in item else f" [{item['plugin']}]"
    said = f"unavailable: {item['error']}" if "error" in item else item["summary"]
    return f"  {item.get('name', item['plugin']):<20} {said}{source}"


def _page(item: dict[str, Any]) -> str:
    if "error" in item:
        raise TexloomError(item["error"])
    defaults = (f"  {key}: {_json(value, None)}" for key, value in item["parameters"].items())
    return "\n".join([item["documentation"], "", "Defaults", "--------", *defaults])
