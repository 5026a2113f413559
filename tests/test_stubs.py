import ast
import inspect
from pathlib import Path

from texloom import _core


def test_the_stubs_match_the_extension():
    stub = ast.parse(Path(_core.__file__).with_name("_core.pyi").read_text(encoding="utf-8"))
    declared = {
        node.name: [argument.arg for argument in node.args.args]
        for node in stub.body
        if isinstance(node, ast.FunctionDef)
    }
    functions = inspect.getmembers(_core, inspect.isbuiltin)
    assert declared == {name: list(inspect.signature(f).parameters) for name, f in functions}
