"""Synthetic colour textures that colour alone cannot tell apart.

An image is an arrangement of a palette that is drawn without regard to its class, so the colours'
distribution says nothing about the class. One pattern orders the palette by brightness, and a
second by hue; classes that share the first look alike in grey.
"""

import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import PIL.Image

from texloom._utils.arrays import Floats, Levels
from texloom._utils.files import PathLike, atomic
from texloom.errors import ParameterError, TexloomError, unknown_name

Pattern = Callable[[np.random.Generator, int], Floats]

_BRIGHTNESS_STEPS = 32
_SAMPLE_CLASSES = ("bark", "coral", "moss", "sand")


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
    """Draw an image of a synthetic texture.

    Parameters
    ----------
    name : str
        One of sand, granite, moss, lichen, straw, bark, coral and marble.
    seed : int, default 0
        Each seed gives another image of the same texture.
    side : int, default 96
        The height and width, in pixels.

    Returns
    -------
    ndarray of shape (side, side, 3)
        An 8-bit RGB image.

    Examples
    --------
    >>> from texloom.synthetic import texture
    >>> texture("bark", side=64).shape
    (64, 64, 3)
    """
    if name not in CLASSES:
        raise ParameterError(unknown_name("texture", name, CLASSES), "name")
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


def mosaic(
    names: Sequence[str] = _SAMPLE_CLASSES, seed: int = 999, side: int = 256
) -> tuple[Levels, Levels]:
    """Draw an image of several textures, in regions with wavy borders.

    Parameters
    ----------
    names : sequence of str, default ("bark", "coral", "moss", "sand")
        The regions' textures, as in `texture`.
    seed : int, default 999
        Each seed gives other images of the textures, in the same regions.
    side : int, default 256
        The height and width, in pixels.

    Returns
    -------
    image : ndarray of shape (side, side, 3)
        An 8-bit RGB image.
    labels : ndarray of shape (side, side)
        Each pixel's region, counted from 1 in the order of `names`.

    Examples
    --------
    >>> from texloom.synthetic import mosaic
    >>> image, labels = mosaic(["bark", "sand"], side=64)
    >>> image.shape, int(labels.max())
    ((64, 64, 3), 2)
    """
    y, x = np.mgrid[:side, :side] / side - 0.5
    angle = np.arctan2(y + 0.04 * np.sin(11 * x), x + 0.04 * np.sin(9 * y))
    regions = ((angle / (2 * np.pi) + 0.5) * len(names)).astype(np.uint8) % len(names)
    return np.choose(regions[..., None], [texture(name, seed, side) for name in names]), regions + 1


def write_samples(folder: PathLike = ".") -> None:
    """Write the images that the guides use, as ``texloom samples`` does.

    ``photos/`` gets a subfolder of 12 images for each of bark, coral, moss and sand. ``new/`` gets
    another bark, another sand and a marble. ``scene.png`` is a `mosaic` of the four.

    Parameters
    ----------
    folder : path, default "."
        Where to write them. Nothing is written if one of those three already holds other images.

    Examples
    --------
    >>> import texloom
    >>> texloom.synthetic.write_samples()
    >>> len(texloom.find_images("photos"))
    48
    """
    folder = Path(folder)
    images = {folder / "scene.png": mosaic()[0]}
    for name in _SAMPLE_CLASSES:
        for seed in range(12):
            images[folder / "photos" / name / f"{name}_{seed}.png"] = _photo(name, seed)
    for name in "bark", "marble", "sand":
        images[folder / "new" / f"{name}.png"] = _photo(name, 100)
    write_generated(images, [folder / name for name in ("scene.png", "photos", "new")])


def write_generated(images: Mapping[Path, Levels], places: Sequence[Path]) -> None:
    """Write generated images as PNG files, without replacing anything else.

    Parameters
    ----------
    images : dict of path to ndarray
        Each file, and its 8-bit pixels.
    places : sequence of path
        Files and folders. Nothing is written if one of them holds anything but these images.

    Examples
    --------
    >>> from pathlib import Path
    >>> from texloom.synthetic import texture, write_generated
    >>> write_generated({Path("drawn/bark.png"): texture("bark")}, [Path("drawn")])
    """
    files = {path: _png(image) for path, image in images.items()}
    for path in (path for place in places for path in (place, *place.glob("**/*"))):
        if path.is_file() and (path not in files or path.read_bytes() != files[path]):
            raise TexloomError(f"{path} is not one of the samples; choose another folder")
    for path, content in files.items():
        if not path.exists():
            with atomic(path) as draft:
                draft.write_bytes(content)


def _photo(name: str, seed: int) -> Levels:
    """A part of a surface. Whole textures have one histogram, which no window of a scene has."""
    return texture(name, seed, 128)[:64, :64]


def _png(image: Levels) -> bytes:
    encoded = io.BytesIO()
    PIL.Image.fromarray(image).save(encoded, "PNG")
    return encoded.getvalue()
