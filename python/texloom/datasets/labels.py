"""A label, or a group, for each file: from its folder, its name, a table or lists."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal

from texloom.datasets.sheets import Row, read_rows
from texloom.errors import TexloomError
from texloom.images.names import Finder, is_image_name, listing

Rule = str | os.PathLike[str] | Mapping[str, Sequence[str]]
"""``"folder"``; a pattern; a CSV file, perhaps as ``FILE.csv#column``; or each value's files."""

What = Literal["label", "group"]

FOLDER = "folder"
NO_FOLDER = "it is in no subfolder"

_TABLE = re.compile(r"(.*\.(?:csv|tsv|txt|xlsx?|parquet))(?:#(.+))?", re.IGNORECASE | re.DOTALL)
HEADINGS: dict[What, tuple[str, ...]] = {
    "label": ("label", "labels", "class", "classes", "classname", "category", "target"),
    "group": ("group", "groups", "groupid", "source", "specimen", "subject", "patient"),
}
_KNOWN = {name for names in HEADINGS.values() for name in names}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")


@dataclass
class Assignment:
    values: dict[int, str] = field(default_factory=dict)
    """By the file's index. A file that the rule does not cover has none."""
    lack: str = ""
    """Why a file has no value."""
    missing: dict[str, str] = field(default_factory=dict)
    """The names that were given a value and match no file, each with where it stands."""
    column: str = ""
    """The heading of the table's column that held the values."""


def table_of(rule: Rule | None) -> tuple[Path, str | None] | None:
    """The file and column that a rule names; `None` if it is not a table."""
    if rule is None or isinstance(rule, Mapping):
        return None
    if match := _TABLE.fullmatch(os.fspath(rule)):
        return Path(match[1]), match[2]
    return None if isinstance(rule, str) else (Path(rule), None)


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(unicodedata.normalize("NFC", pattern))
    except re.error as error:
        raise TexloomError(f"'{pattern}' is not a valid regular expression: {error}") from None


def assign(rule: Rule, finder: Finder, what: What) -> Assignment:
    """Apply a rule to the finder's names, which are relative to the data set's folder."""
    if isinstance(rule, Mapping):
        listed = [(f"the {what} {k!r}", name, k) for k, names in rule.items() for name in names]
        found = _from_entries(listed, finder, what, "it is not listed")
    elif table := table_of(rule):
        entries, column = _entries(*table, finder, what)
        found = _from_entries(entries, finder, what, f"{table[0].name} gives it none")
        found.column = column
    elif rule == FOLDER:
        parents = (PurePosixPath(name).parent.name for name in finder.names)
        values = {i: unicodedata.normalize("NFC", name) for i, name in enumerate(parents) if name}
        found = Assignment(values, NO_FOLDER)
    else:
        found = _from_pattern(str(rule), finder.names)
    return required(found, finder, what)


def required(found: Assignment, finder: Finder, what: What) -> Assignment:
    """Raises if no file has a value."""
    if not found.values:
        in_folders = found.lack == NO_FOLDER
        advice = f"Make a subfolder for each {what}, or give a pattern on the name or a CSV file"
        hint = f". {advice}" if in_folders else ""
        example = f"For example, {finder.names[0]}: {found.lack}"
        raise TexloomError(f"no image has a {what}. {example}{hint}")
    return found


def _from_pattern(pattern: str, names: Sequence[str]) -> Assignment:
    compiled = compile_pattern(pattern)
    found = Assignment(lack=f"its name does not match '{pattern}'")
    for index, name in enumerate(names):
        text = name if "/" in pattern else name.rpartition("/")[2]
        if match := compiled.search(unicodedata.normalize("NFC", text)):
            parts = filter(None, match.groups()) if compiled.groups else [match[0]]
            if value := "_".join(parts):
                found.values[index] = value
    return found


def _from_entries(
    entries: Sequence[tuple[str, str, str]], finder: Finder, what: What, lack: str
) -> Assignment:
    """Each entry is where it stands, a file's name, and its value."""
    found = Assignment(lack=lack)
    for where, name, value in entries:
        if (index := finder.find(name, where)) is None:
            found.missing[name] = where
        elif value and (earlier := found.values.setdefault(index, value)) != value:
            raise TexloomError(f"{where}: {name} has two {what}s, {earlier!r} and {value!r}")
    return found


def _entries(
    path: Path, column: str | None, finder: Finder, what: What
) -> tuple[list[tuple[str, str, str]], str]:
    """Where each row is, its file and its value; and the heading of the values' column."""
    rows = list(read_rows(path))
    hits = Counter(i for row in rows for i, cell in enumerate(row.cells) if finder.matches(cell))
    if not hits:
        raise TexloomError(
            f"{path} names none of the images, such as {finder.names[0]}; it needs a column of "
            f"file names and one of {what}s, parted by commas, semicolons or tabs"
        )
    # Row numbers can match files called 1.png, 2.png and so on, so full names count twice.
    hits.update(i for row in rows for i, cell in enumerate(row.cells) if is_image_name(cell))
    files = hits.most_common(1)[0][0]
    header, body = _split(rows, files, finder)
    values = _value_column(path, header, body, files, column, what)

    entries = []
    spellings: dict[str, Row] = {}
    for row in body:
        where, value = f"{path}, line {row.line}", row.cell(values)
        if header and row.cells == header.cells:
            continue
        if header and len(row.cells) > len(header.cells) == values + 1:
            raise TexloomError(f"{where} has more cells than the header; quote a {what}'s commas")
        first = spellings.setdefault(" ".join(value.casefold().split()), row)
        if first.cell(values) != value:
            raise TexloomError(
                f"{where}: the {what} {value!r} is {first.cell(values)!r} on line {first.line}; "
                "spell them alike, or rename one if they differ"
            )
        if _SPREADSHEET_ERROR.fullmatch(value):
            value = ""
        if value or row.cell(files):
            entries.append((where, row.cell(files) or f"(no name, line {row.line})", value))
    # A lone cell that is no file is a comment or a footer.
    return [e for e in entries if e[2] or is_image_name(e[1])], header.cell(
        values
    ) if header else ""


def _split(rows: list[Row], files: int, finder: Finder) -> tuple[Row | None, list[Row]]:
    """The header, if there is one, and the rows below it. Titles above it are passed over."""
    cells = (row.cell(files) for row in rows)
    first = next(i for i, cell in enumerate(cells) if is_image_name(cell) or finder.matches(cell))
    above = [i for i in range(first) if sum(map(bool, rows[i].cells)) > 1]
    named = [i for i in above if _KNOWN & set(map(heading_key, rows[i].cells))]
    if not above:
        return None, rows[first:]
    index = (named or above)[-1]
    return rows[index], rows[index + 1 :]


def _value_column(
    path: Path, header: Row | None, body: list[Row], files: int, column: str | None, what: What
) -> int:
    headings = [heading_key(cell) for cell in header.cells] if header else []
    for name in HEADINGS[what] if column is None else [heading_key(column)]:
        if headings.count(name) > 1:
            raise TexloomError(f"{path} has two columns called {name!r}; rename one")
        if name in headings and headings.index(name) != files:
            return headings.index(name)
    filled = {i for row in body for i, cell in enumerate(row.cells) if cell} - {files}
    others = filled - {i for i, name in enumerate(headings) if name in _KNOWN}
    if column is None and len(others) == 1:
        return others.pop()
    has = f"its columns are {listing(header.cells)}" if header else "it has no header"
    raise TexloomError(
        f"{path} has no column called {column or what!r} ({has}); "
        f"give one that heading, or choose one as {path.name}#COLUMN"
    )


def heading_key(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())
