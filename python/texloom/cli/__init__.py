"""The command line: argument parsing and printing, nothing else.

A command imports what it needs when it runs, so that ``--help`` is quick.
"""

import atexit
import functools
import gc
import io
import os
import sys
import traceback
import warnings

from texloom._utils import memory
from texloom.base import scikit
from texloom.cli.app import INTERRUPTED, command_line
from texloom.cli.console import say
from texloom.errors import RangeWarning, TexloomError

ON_STAND_INS = (
    *("train", "predict", "inspect", "evaluate", "extract", "map", "segment"),
    *("index", "search", "serve", "link", "run", "show"),
)
"""The commands that start without scikit-learn. tests/test_stand_ins.py runs each of them so."""


def main() -> None:
    """Exit with 0 when done, 1 when done but for some skipped inputs, and 2 when nothing is."""
    asked = "".join(sys.argv[1:2])
    if asked in ON_STAND_INS:
        scikit.use_stand_ins()
    # An idle OpenBLAS thread otherwise spins for 2²⁶ cycles, taking a core from our own threads.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Collecting garbage while scikit-learn is imported, and again at exit, costs 0.2 s a command.
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)
    memory.reuse_freed()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would give a pipe or a file its local code page.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    say_once = functools.cache(say)
    warnings.showwarning = lambda message, *_, **__: say_once(f"warning: {message}")
    warnings.simplefilter("default", RangeWarning)
    # Pillow takes a large photograph for an attack. Images have a size limit of our own.
    warnings.filterwarnings("ignore", "Image size .* decompression bomb")
    try:
        command_line(asked)(prog_name="texloom")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except TexloomError as error:
        say(f"error: {error}")
        sys.exit(2)
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(2)
    except Exception:
        # A fault in a plugin, or ours. Python would exit with 1, which here means done.
        traceback.print_exc()
        sys.exit(2)


def _skip_last_collection() -> None:
    """One of torch's libraries would list, on standard error, each object that was left."""
    if "torch" not in sys.modules:
        gc.freeze()
