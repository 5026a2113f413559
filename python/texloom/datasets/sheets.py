"""Text tables, as spreadsheets save them."""

import csv
import io
import itertools
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from texloom._utils.files import as_text, require_parquet
from texloom.errors import TexloomError

# A comma can be a decimal mark, so the others win a tie.
_DELIMITERS = "\t;|,"
_SAMPLED_ROWS = 200


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise TexloomError(f"{path}: no such file") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise TexloomError(f'{path} is not UTF-8 text; in a spreadsheet, save it as "CSV UTF-8"')
    return text


def read_parquet(path: Path) -> Any:
    """A pyarrow table."""
    require_parquet(path)
    from pyarrow import parquet

    try:
        return parquet.read_table(path)
    except FileNotFoundError:
        raise TexloomError(f"{path}: no such file") from None
    except ValueError as error:
        raise TexloomError(f"{path} is not a Parquet table ({error})") from None


def read_rows(path: Path) -> Iterator[Row]:
    """The rows that hold something, without spaces around cells or empty cells at the end."""
    if path.suffix.lower() == ".parquet":
        return _parquet_rows(path)
    text = read_text(path)

    def rows(delimiter: str, *, strict: bool) -> Iterator[Row]:
        lines = io.StringIO(text)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        line = 1
        try:
            for cells in reader:
                cells = [_clean(cell) for cell in cells]
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield Row(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            raise TexloomError(f"{path}, line {line}: check its quotes ({error})") from None

    def split_rows(delimiter: str) -> int:
        sample = itertools.islice(rows(delimiter, strict=False), _SAMPLED_ROWS)
        return sum(len(row.cells) > 1 for row in sample)

    return rows(
        max((d for d in _DELIMITERS if d in text), key=split_rows, default=","), strict=True
    )


def _parquet_rows(path: Path) -> Iterator[Row]:
    table = read_parquet(path)
    yield Row(1, table.column_names)
    records = (
        cells
        for batch in table.to_batches(1000)
        for cells in zip(*(c.to_pylist() for c in batch.columns), strict=True)
    )
    for line, cells in enumerate(records, 2):
        yield Row(line, ["" if cell is None else _clean(str(cell)) for cell in cells])


def _clean(cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip()
    # texloom's own tables put an apostrophe before what looks like a formula.
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell
