"""What a scalar means, whether it was typed in a spec or on the command line."""

import re
from collections.abc import Iterable

from texloom.errors import TexloomError

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")


def typed(text: str) -> object:
    """The number or boolean that the text spells, as in YAML 1.2, or else the text itself."""
    if not _NUMBER.fullmatch(text):
        return {"true": True, "false": False}.get(text.lower(), text)
    number = float(text)
    return int(number) if "." not in text and number.is_integer() else number


def parse_pairs(pairs: Iterable[str]) -> dict[str, object]:
    """Read ``KEY=VALUE`` pairs. A value is as in a spec, but a list needs no brackets."""

    def value(node: object) -> object:
        if isinstance(node, list):
            return [value(item) for item in node]
        if isinstance(node, dict):
            return {key: value(item) for key, item in node.items()}
        return None if node in ("null", "None", "~") else typed(str(node))

    parameters: dict[str, object] = {}
    for pair in pairs:
        import yaml

        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals and text):
            raise TexloomError(f"-p {pair}: write it as KEY=VALUE")
        if key in parameters:
            raise TexloomError(f"-p {key} is given twice; for a list, write {key}=1,2")
        try:
            items = yaml.load(f"[{text.removeprefix('(').removesuffix(')')}]", yaml.BaseLoader)
            parameters[key] = value(items[0] if len(items) == 1 else items)
        except (yaml.YAMLError, RecursionError):
            raise TexloomError(f"-p {pair}: the value is not valid YAML") from None
    return parameters
