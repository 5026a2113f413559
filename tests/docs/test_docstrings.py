"""Every public name is documented with an example, and every docstring's example runs."""

import doctest
import importlib
import inspect
import warnings
from pathlib import Path

import numpy as np
import pytest

import texloom
from public_names import public_names

PACKAGE = Path(texloom.__file__).parent
WITH_EXAMPLES = [
    ".".join(["texloom", *path.relative_to(PACKAGE).with_suffix("").parts])
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]
PUBLIC = {
    f"{module}.{name}": value
    for module, members in public_names().items()
    for name, value in members.items()
}


def faults(value):
    """What a numpydoc docstring lacks, and whether the signature can be read in `help()`."""
    text = inspect.cleandoc(value.__doc__ or "")
    if "\nExamples\n--------\n" not in text or ">>> " not in text:
        yield "no example"
    if inspect.isclass(value) and issubclass(value, Warning | texloom.TexloomError):
        return
    signature = inspect.signature(value)
    if len(str(signature)) > 700 or "FieldInfo" in str(signature):
        yield "an unreadable signature: use `from __future__ import annotations`"
    if inspect.isfunction(value):
        headings = [line.partition(" : ")[0] for line in text.splitlines()]
        described = {name.lstrip("*") for line in headings for name in line.split(", ")}
        yield from (f"{name} is missing" for name in signature.parameters if name not in described)
        returns = signature.return_annotation not in (None, "None")
        if returns and not {"Returns", "Yields"} & set(headings):
            yield "no Returns"


@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_a_public_name_is_documented(name):
    assert not list(faults(PUBLIC[name]))


def test_a_bare_docstring_is_noticed():
    def double(number) -> int:
        """Twice the number."""

    assert list(faults(double)) == ["no example", "number is missing", "no Returns"]


@pytest.mark.usefixtures("_quick_samples")
@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run(name, tmp_path_factory, monkeypatch):
    module = importlib.import_module(name.removesuffix(".__init__"))
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    for docstring in doctest.DocTestFinder().find(
        module, extraglobs={"np": np, "texloom": texloom}
    ):
        if docstring.examples:
            monkeypatch.chdir(tmp_path_factory.mktemp("example"))
            with warnings.catch_warnings():
                runner.run(docstring)
    assert runner.failures == 0
