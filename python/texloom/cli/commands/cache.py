"""``texloom cache``."""

import json
import time
from typing import Literal

import click

from texloom.cli.console import printable


@click.command()
@click.argument(
    "action", type=click.Choice(["list", "clear"]), default="list", help="[default: list]"
)
def cache(action: Literal["list", "clear"]) -> None:
    """List the cached features, or clear them. TEXLOOM_CACHE moves the cache."""
    from rich.filesize import decimal

    from texloom.features import store

    if action == "clear":
        print(printable(f"{store.folder()}: {decimal(store.clear())} freed"))
        return
    entries = store.entries()
    rows, size = sum(entry.records for entry in entries), sum(entry.size for entry in entries)
    print(printable(f"{store.folder()}: {rows:,} records, {decimal(size)}"))
    for entry in entries:
        used = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.used))
        given = {name: value for name, value in entry.parameters.items() if value is not None}
        what = f"{entry.name} {json.dumps(given)}"
        print(printable(f"{used}  {entry.records:9,} records  {decimal(entry.size):>9}  {what}"))
