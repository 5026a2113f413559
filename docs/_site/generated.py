"""The generated reference: the Python API from docstrings, and the commands from their parser."""

import inspect
import re
import shutil
from collections.abc import Iterator
from typing import Any

from sphinx.addnodes import document, pending_xref
from sphinx.application import Sphinx

from public_names import public_names
from texloom.cli.app import command_line


def write_api(app: Sphinx) -> None:
    """A page for each public module."""
    folder = app.srcdir / "reference" / "api"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for module, members in public_names().items():
        lines = [module, "=" * len(module), "", f".. automodule:: {module}", ""]
        for name, value in members.items():
            if inspect.isclass(value):
                lines += [f".. autoclass:: {name}", "   :members:", ""]
            elif inspect.isfunction(value):
                lines += [f".. autofunction:: {name}", ""]
        (folder / f"{module}.rst").write_text("\n".join(lines), encoding="utf-8")


def command_sections(command: Any, parent: Any = None, name: str = "texloom") -> Iterator[str]:
    """Markdown for each subcommand: what its ``--help`` prints, with the options in a table."""
    context = command.context_class(command, info_name=name, parent=parent)
    if parent:
        yield f"{'##' if parent.parent is None else '###'} {context.command_path}\n"
        for part in inspect.cleandoc(command.help).split("\n\n"):
            # Click keeps the lines of a paragraph that starts with \b.
            yield f"```text{part[1:]}\n```\n" if part.startswith("\b") else plain(part) + "\n"
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        yield f"```text\n{usage}\n```\n"
        records = list(filter(None, (one.get_help_record(context) for one in command.params)))
        if records:
            yield "| Argument or option | Meaning |\n|---|---|"
        for option, meaning in records:
            yield "| " + f"`{option}`\t{plain(meaning)}".replace("|", r"\|").replace("\t", " | ")
        yield ""
    for name, subcommand in getattr(command, "commands", {}).items():
        if not subcommand.hidden:
            yield from command_sections(subcommand, context, name)


def plain(text: str) -> str:
    """Keeps Markdown from reading a help text's signs as markup, except in its `code`."""
    parts = text.split("`")
    escaped = (re.sub(r"[*<]", r"\\\g<0>", part) for part in parts[::2])
    parts[::2] = [re.sub(r"--\w[\w-]*", r"`\g<0>`", part) for part in escaped]
    return "`".join(parts)


def add_commands(app: Sphinx, page: str, source: list[str]) -> None:
    if page == "reference/commands":
        source[0] += "\n" + "\n".join(command_sections(command_line()))


def link_names(app: Sphinx, page: str, source: list[str]) -> None:
    """Makes each `texloom.name` in a Markdown page a link to its entry, if it has one."""
    if not page.startswith("reference/api/"):
        source[0] = re.sub(r"(?<![\[`])`texloom(\.\w+)+`", r"{py:obj}\g<0>", source[0])


def skip_borrowed(app: Sphinx, what: str, name: str, value: object, *_: object) -> bool | None:
    """Leaves out the methods that scikit-learn adds to each subclass."""
    return getattr(value, "__module__", "").startswith("sklearn.") or None


def link_only_classes(app: Sphinx, page: document) -> None:
    """Keeps a plain word of a type, as in "list of paths", from linking to some attribute."""
    for link in page.findall(pending_xref):
        if link["reftarget"].islower():
            link.attributes.pop("refspecific", None)


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", skip_borrowed)
    app.connect("builder-inited", write_api)
    app.connect("doctree-read", link_only_classes)
    app.connect("source-read", add_commands)
    app.connect("source-read", link_names)
