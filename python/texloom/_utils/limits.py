"""Limits that more than one part of texloom enforces. Input past one is refused before any work."""

MAX_PIXELS = 500_000_000
"""Of an image that is read whole."""

MAX_SAMPLES = 2_000_000_000
"""Pixels times bands, of an image that is read whole."""

MAX_BANDS = 256
"""That are measured."""

MAX_BANDS_READ = 4096
"""Of an image, from which `bands` chooses."""

MAX_THREADS = 1024
