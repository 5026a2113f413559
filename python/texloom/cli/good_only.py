"""``texloom train --good-only``."""

import click

from texloom._utils import kinds
from texloom._utils.outputs import check_outputs
from texloom.cli.choices import with_options
from texloom.cli.console import Skips, printable, progress_bar, say
from texloom.cli.modes import is_chosen
from texloom.errors import TexloomError
from texloom.plugins.builtin import DEFAULT_FILTER_BANK

_OWN = "false_alarms", "min_area"
_SHARED = "folder", "output", "force", "masks", "parameters", "jobs", "no_cache", "bank", "nodata"


def train_if_good_only(context: click.Context) -> None:
    """Train a detector, and exit. Without ``--good-only``, refuse the options that need it."""
    if not is_chosen(context, "good_only", "finds defects", _OWN, _SHARED):
        return
    given = context.params
    folder, output, force, masks, pairs, jobs = (given[name] for name in _SHARED[:6])
    if folder is None:
        raise TexloomError("name the folder of images")
    check_outputs([(output, kinds.stored("detector"))], [folder, masks], force=force)
    from texloom.inspection.training import train_detector
    from texloom.plugins.resolve import from_options

    options = {} if given["false_alarms"] is None else {"false_alarms": given["false_alarms"]}
    pairs = with_options(pairs, nodata=given["nodata"])
    (bank,) = from_options({"filter_bank": [given["bank"] or DEFAULT_FILTER_BANK]}, pairs)
    skips = Skips()
    with progress_bar() as progress:
        detector = train_detector(
            folder,
            bank=bank,
            masks=masks,
            n_jobs=jobs,
            on_error=skips,
            progress=progress,
            **options,
        )
    detector = detector.adjusted(min_area=given["min_area"])
    detector.save(output, force=force)
    print(printable(detector.summary()), flush=True)
    say(f"wrote {output}")
    skips.exit()
