"""A spec's YAML as plain values, which remember their lines."""

from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import yaml

from texloom._utils.scalars import typed
from texloom.errors import TexloomError

MAX_BYTES = 256 << 10
MAX_DEPTH = 20
MAX_VALUES = 100_000

Location = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""


@dataclass
class Document:
    tree: Any
    path: Path | None = None
    lines: dict[Location, int] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, numeric: Container[object]) -> Self:
        """Under the top-level keys in `numeric`, numbers and booleans are read as YAML 1.2 does.
        Elsewhere a scalar stays text until its field converts it, so 007 can be a class's name."""
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise TexloomError(f"{path} is over {MAX_BYTES >> 10} KiB, the limit for a spec")
        try:
            node = yaml.compose(data, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            raise TexloomError(f"{path}, {_explain(error)}") from None
        except yaml.YAMLError:
            raise TexloomError(f"{path} is not a spec: it should be YAML, saved as UTF-8") from None
        except RecursionError:
            raise TexloomError(f"{path} is nested over {MAX_DEPTH} deep, the limit") from None
        document = cls(None, path)
        document.tree = None if node is None else document._value(node, (), numeric)
        return document

    @property
    def folder(self) -> Path:
        """What the spec's paths are relative to."""
        return self.path.parent if self.path else Path()

    def error(self, location: Location, message: str) -> TexloomError:
        if self.path is None:
            return TexloomError(f"{'.'.join(map(str, location)) or 'the spec'}: {message}")
        while location and location not in self.lines:
            location = location[:-1]
        return TexloomError(f"{self.path}, line {self.lines.get(location, 1)}: {message}")

    def _value(self, node: yaml.Node, at: Location, numeric: Container[object]) -> Any:
        self.lines.setdefault(at, node.start_mark.line + 1)
        if len(at) > MAX_DEPTH:
            raise self.error(at, f"this is nested over {MAX_DEPTH} deep, the limit")
        if len(self.lines) > MAX_VALUES:
            raise self.error(at[:1], f"the spec has over {MAX_VALUES:,} values, the limit")
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*at, i), numeric) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, at, numeric)
        assert isinstance(node, yaml.ScalarNode)
        if node.style:
            return node.value
        if node.value in ("", "~", "null"):
            return None
        return typed(node.value) if at and at[0] in numeric else node.value

    def _mapping(
        self, node: yaml.MappingNode, at: Location, numeric: Container[object]
    ) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(at, "a key should be a name; check the braces and colons")
            here = (*at, key.value)
            self.lines[here] = key.start_mark.line + 1
            if key.value in mapping:
                raise self.error(here, f"{key.value!r} is given twice")
            mapping[key.value] = self._value(value, here, numeric)
        inherited = mapping.pop("<<", {})
        if not isinstance(inherited, dict):
            raise self.error((*at, "<<"), "<< should name one mapping")
        return inherited | mapping


def _explain(error: yaml.MarkedYAMLError) -> str:
    mark, problem = error.problem_mark, str(error.problem)
    if "escape" in problem:
        problem += "; put a pattern or a Windows path in single quotes"
    elif "'\\t'" in problem:
        problem = "YAML is indented with spaces, not tabs"
    elif error.context and error.context_mark:
        problem += f" ({error.context} from line {error.context_mark.line + 1})"
    return f"line {mark.line + 1 if mark else 1}: {problem}"
