"""Where work runs: here, unless it is inside `on_cluster`."""

from contextvars import ContextVar
from typing import TYPE_CHECKING

from texloom.errors import TexloomError

if TYPE_CHECKING:
    from texloom.parallel.connection import Cluster

current: "ContextVar[Cluster | None]" = ContextVar("cluster", default=None)


class ClusterError(TexloomError):
    """The cluster cannot do the work, through no fault of an image or a method."""
