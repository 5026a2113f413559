"""The options that several commands share."""

import functools
from pathlib import Path

import click

from texloom.plugins.builtin import DEFAULT_DESCRIPTOR

parameters = click.option(
    "-p",
    "--param",
    "parameters",
    multiple=True,
    metavar="KEY=VALUE",
    help="A descriptor's parameter, such as radii=1,2,3.",
)
nodata = click.option(
    "--nodata",
    metavar="VALUE",
    help="A pixel value that means no data, or none.  "
    "[default: -9999 and the like, if far below the other values]",
)
jobs = click.option("-j", "--jobs", type=int, metavar="N", help="Cores to use.  [default: all]")
no_cache = click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
force = click.option(
    "--force", is_flag=True, help="Replace a file that is not an earlier output of this kind."
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Do the work on this Dask scheduler's workers."
)
descriptors = click.option(
    "-d",
    "--descriptor",
    "descriptors",
    multiple=True,
    metavar="NAME",
    help="The method that turns an image into features; `texloom plugins` lists them. "
    "Repeat it for several, and give one of them a parameter with -p NAME.KEY=VALUE.  "
    f"[default: {DEFAULT_DESCRIPTOR}]",
)
report = click.option(
    "--report", type=Path, metavar="FILE.html", help="Write an offline report of the scores."
)
masks = click.option(
    "--masks",
    type=Path,
    metavar="PATH",
    help="A folder of masks, or one for all. Black is left out.",
)
false_alarms = click.option(
    "--false-alarms",
    type=float,
    metavar="RATE",
    help="The share of good images that may be flagged, e.g. 0.01.",
)
min_area = click.option(
    "--min-area", type=int, metavar="PIXELS", help="Ignore defects smaller than this."
)
bank = click.option("--bank", metavar="NAME", help="The filter bank; -p sets its parameters.")
bands = click.option(
    "--bands", metavar="N,N", help="The bands to use, counted from 0.  [default: all]"
)
part = click.option(
    "--part", metavar="X,Y,W,H", help="Only this rectangle, in pixels: for a first try."
)
never_cached = click.option("--no-cache", is_flag=True, help="No effect: this is never cached.")
stream = click.option(
    "--stream", is_flag=True, help="Answer each path on standard input with a line of JSON."
)
field = click.option("--field", metavar="NAME", help="The polygons' attribute for the class.")
layer = click.option("--layer", metavar="NAME", help="The polygons' layer.")
background = click.option(
    "--background", is_flag=True, help="What is not marked is a class too, as in a mask."
)
match_brightness = click.option(
    "--match-brightness/--no-match-brightness",
    default=True,
    help="Bring images that are lit differently to the painted ones' brightness.",
)
index_file = click.argument("index", type=Path, metavar="INDEX", help="From `texloom index`.")
box = click.option("--box", metavar="X,Y,W,H", help="Only this rectangle of the image, in pixels.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")
port = functools.partial(
    click.option,
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port; 0 takes any free one.",
)
