"""What a scalar means, whether it was typed in a spec or on the command line."""

import re

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")


def typed(text: str) -> object:
    """The number or boolean that the text spells, as in YAML 1.2, or else the text itself."""
    if not _NUMBER.fullmatch(text):
        return {"true": True, "false": False}.get(text.lower(), text)
    number = float(text)
    return int(number) if "." not in text and number.is_integer() else number
