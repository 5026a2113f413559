"""Synthetic colour textures that colour alone cannot tell apart.

An image is an arrangement of a palette that is drawn without regard to its class, so the colours'
distribution says nothing about the class. One pattern orders the palette by brightness, and a
second by hue; classes that share the first look alike in grey.
"""

from collections.abc import Callable

import numpy as np

from texloom._utils.arrays import Floats, Levels

Pattern = Callable[[np.random.Generator, int], Floats]

_BRIGHTNESS_STEPS = 32


def _noise(grain: float, stretch: float = 1, rings: float = 0) -> Pattern:
    """Noise of about `grain` pixels, drawn out by `stretch`; `rings` favours one wavelength."""

    def pattern(rng: np.random.Generator, side: int) -> Floats:
        down, across = np.meshgrid(np.fft.fftfreq(side), np.fft.rfftfreq(side), indexing="ij")
        turn, size = rng.uniform(0, np.pi), grain * rng.uniform(0.85, 1.15)
        along = across * np.cos(turn) + down * np.sin(turn)
        athwart = down * np.cos(turn) - across * np.sin(turn)
        frequency = size * np.hypot(stretch * along, athwart)
        gain = np.exp(-(((frequency - rings) / (0.08 if rings else 0.35)) ** 2))
        field = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(side, side))) * gain, (side, side))
        return field / field.std()

    return pattern


def _creased(smooth: Pattern) -> Pattern:
    return lambda rng, side: 1.7 * np.abs(smooth(rng, side))


_GRAIN, _CLOUDS, _FIBRES = _noise(1.5), _noise(6), _noise(1.5, stretch=8)
_MAZE, _VEINS = _noise(4, rings=0.4), _creased(_noise(6))

CLASSES: dict[str, tuple[Pattern, Pattern]] = {
    "sand": (_GRAIN, _GRAIN),
    "granite": (_GRAIN, _CLOUDS),
    "moss": (_CLOUDS, _GRAIN),
    "lichen": (_CLOUDS, _MAZE),
    "straw": (_FIBRES, _FIBRES),
    "bark": (_FIBRES, _CLOUDS),
    "coral": (_MAZE, _GRAIN),
    "marble": (_VEINS, _CLOUDS),
}
"""Each class's pattern of brightness, and of hue."""


def texture(name: str, seed: int = 0, side: int = 96) -> Levels:
    """A side × side RGB image of one of `CLASSES`."""
    rng = np.random.default_rng([seed, list(CLASSES).index(name)])
    brightness, hue = (
        (pattern(rng, side) + 0.12 * rng.normal(size=(side, side))).ravel()
        for pattern in CLASSES[name]
    )
    # Ranks make the pair (brightness, hue) take each of a fixed set of values once.
    area = side * side
    step = brightness.argsort().argsort() * _BRIGHTNESS_STEPS // area
    place = np.lexsort((hue, step)).argsort() * _BRIGHTNESS_STEPS / area
    light, tint = place / _BRIGHTNESS_STEPS - 0.5, place % 1 - 0.5
    base = rng.normal((140, 125, 100), 6)
    colors = base + np.outer(light, [130, 130, 120]) + np.outer(tint, [70, -28, -40])
    return colors.clip(0, 255).round().astype(np.uint8).reshape(side, side, 3)
