"""The page for training a classifier of pixels by painting. It needs the extra ``serve``."""

from texloom.painting.serving import paint

__all__ = ["paint"]
