"""A class for every pixel: from strokes, from a classifier of images, or from clusters."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
