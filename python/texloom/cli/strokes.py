"""``texloom train --strokes``, and the filter bank of a classifier of pixels."""

from collections.abc import Sequence
from typing import Any

import click

from texloom._utils import kinds
from texloom._utils.outputs import check_outputs
from texloom.cli.choices import with_options
from texloom.cli.console import Skips, printable, progress_bar, say
from texloom.cli.modes import is_chosen
from texloom.errors import TexloomError

_OWN = "field", "layer", "background", "match_brightness"
_SHARED = "folder", "strokes", "output", "force", "parameters", "jobs", "no_cache", "bank", "nodata"


def pixel_bank(
    pairs: Sequence[str] | None, name: str | None = None, *, or_none: bool = False
) -> Any:
    """The filter bank with these ``-p`` pairs; with `or_none`, None if one is not its own."""
    from texloom.plugins.resolve import from_options, resolve
    from texloom.segmentation.pixel_training import DEFAULT_BANK

    name = name or DEFAULT_BANK
    own = {"filter_bank", name, *resolve("filter_bank", name).get_params()}
    keys = (pair.partition("=")[0].partition(".")[0].strip() for pair in pairs or ())
    if or_none and not own.issuperset(keys):
        return None
    return from_options({"filter_bank": [name]}, pairs)[0]


def train_if_strokes(context: click.Context) -> None:
    """Do ``texloom train --strokes``, and exit. Without that option, refuse those that need it."""
    if not is_chosen(context, "strokes", "classifies pixels", _OWN, _SHARED):
        if context.params["bank"]:
            raise TexloomError("--bank goes with --good-only or --strokes")
        return
    values = context.params
    images, strokes, output, force = (values[name] for name in _SHARED[:4])
    if images is None:
        raise TexloomError("name the folder of images")
    check_outputs([(output, kinds.stored("segmenter"))], [images, strokes], force=force)
    from texloom.segmentation.pixel_training import train_segmenter

    skips = Skips()
    with progress_bar() as progress:
        bank = pixel_bank(
            with_options(values["parameters"], nodata=values["nodata"]), values["bank"]
        )
        options = {name: values[name] for name in _OWN} | {"n_jobs": values["jobs"]}
        model = train_segmenter(
            images, strokes, bank=bank, on_error=skips, progress=progress, **options
        )
    model.save(output, force=force)
    print(printable(model.evaluation.summary()), flush=True)
    say(f"wrote {output}")
    skips.exit()
