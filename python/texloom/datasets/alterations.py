"""What another day, lens or camera does to an image. Each alteration draws its own strength."""

import io
import math
from collections.abc import Callable

import numpy as np
import PIL.Image
from numpy.random import Generator
from PIL import ImageFilter
from PIL.Image import Resampling, Transform

from texloom._utils.arrays import Levels
from texloom.images.stack import Image

Alteration = Callable[[Image, Generator], Image]


def focus(image: Image, random: Generator) -> Image:
    """A Gaussian blur of 0.4 to 1.3 pixels."""
    blur = ImageFilter.GaussianBlur(random.uniform(0.4, 1.3))
    return _moved(image, lambda plane: plane.filter(blur))


def resampling(image: Image, random: Generator) -> Image:
    """A shift by a quarter to three quarters of a pixel each way, interpolated linearly."""
    height, width = image.pixels.shape[:2]
    left, top = random.uniform(0.25, 0.75, 2)
    box = (left, top, left + width, top + height)
    return _moved(
        _padded(image, 0, 1), lambda plane: plane.resize((width, height), Resampling.BILINEAR, box)
    )


def scale(image: Image, random: Generator) -> Image:
    """The image reduced, or its middle enlarged, by a factor of 1.1 to 1.8."""
    height, width = image.pixels.shape[:2]
    factor = np.exp(random.uniform(np.log(1.1), np.log(1.8)))
    small = max(1, round(width / factor)), max(1, round(height / factor))
    if random.random() < 0.5:
        return _moved(image, lambda plane: plane.resize(small, Resampling.BICUBIC))
    left, top = (width - small[0]) // 2, (height - small[1]) // 2
    box = (left, top, left + small[0], top + small[1])
    return _moved(image, lambda plane: plane.resize((width, height), Resampling.BICUBIC, box))


def turn(image: Image, random: Generator) -> Image:
    """A turn by any angle. The corners are filled with the image's mirror image."""
    height, width = image.pixels.shape[:2]
    angle = random.uniform(0, 2 * np.pi)
    cos, sin = np.cos(angle), np.sin(angle)
    if abs(sin) > abs(cos):
        height, width = width, height
    margin = min(height, width) // 4 + 2
    padded = _padded(image, margin, margin)
    rotation = np.array([[cos, sin], [-sin, cos]])
    # The corners of a long image would leave the padding, so only its middle is kept.
    reach = np.abs(rotation) @ (width, height)
    share = min(1, *((np.array(padded.pixels.shape[1::-1]) - 2) / reach))
    size = max(1, int(width * share)), max(1, int(height * share))
    shift = (padded.pixels.shape[1::-1] - rotation @ size) / 2
    matrix = np.column_stack([rotation, shift]).ravel().tolist()
    return _moved(
        padded, lambda plane: plane.transform(size, Transform.AFFINE, matrix, Resampling.BILINEAR)
    )


def framing(image: Image, random: Generator) -> Image:
    """A corner, of 0.7 of each side. It shows how features vary between views of one surface."""
    rows, columns = (
        slice(None, math.ceil(0.7 * side))
        if random.random() < 0.5
        else slice(int(0.3 * side), None)
        for side in image.pixels.shape[:2]
    )
    valid = None if image.valid is None else image.valid[rows, columns].copy()
    return Image(image.pixels[rows, columns], valid)


def exposure(image: Image, random: Generator) -> Image:
    """A gain of 0.7 to 1.3 and a gamma of 0.8 to 1.25, the same in every band."""
    gain, gamma = np.exp(random.uniform(np.log([0.7, 0.8]), np.log([1.3, 1.25])))
    curve = _rounded(255 * gain * np.linspace(0, 1, 256) ** gamma)
    return Image(curve.take(image.pixels), image.valid)


def colour(image: Image, random: Generator) -> Image:
    """A cast of about 10% in each of red, green and blue, and about 30% of saturation."""
    saturation, gains = np.exp(random.normal(0, 0.3)), np.exp(random.normal(0, 0.1, (3, 1)))
    mixing = gains * (saturation * np.eye(3) + (1 - saturation) / 3)
    matrix = tuple(np.pad(mixing, ((0, 0), (0, 1))).ravel().tolist())
    return Image(np.asarray(PIL.Image.fromarray(image.pixels).convert("RGB", matrix)), image.valid)


def noise(image: Image, random: Generator) -> Image:
    """Gaussian noise of 1 to 6 levels, each band's own or shared by all."""
    shape = image.pixels.shape if random.random() < 0.5 else (*image.pixels.shape[:2], 1)
    grain = random.standard_normal(shape, np.float32) * random.uniform(1, 6)
    return Image(_rounded(image.pixels + grain), image.valid)


def jpeg(image: Image, random: Generator) -> Image:
    """JPEG compression at a quality of 50 to 95, for one band or three."""
    pixels, file = image.pixels, io.BytesIO()
    if image.valid is not None:
        # A black hole would ring into the pixels around it.
        pixels = np.where(
            image.valid[..., None], pixels, _rounded(pixels[image.valid].mean(axis=0))
        )
    picture = PIL.Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    picture.save(file, "JPEG", quality=int(random.integers(50, 96)))
    return Image(np.asarray(PIL.Image.open(file)).reshape(pixels.shape), image.valid)


ALTERATIONS: dict[str, Alteration] = {
    alteration.__name__: alteration
    for alteration in (focus, resampling, scale, turn, framing, exposure, colour, noise, jpeg)
}


def alter(image: Image, kind: str, random: Generator) -> Image:
    """An altered copy of a prepared image. `kind` is a key of `ALTERATIONS`."""
    altered = ALTERATIONS[kind](image, random)
    pixels = altered.pixels if altered.valid is None else altered.pixels * altered.valid[..., None]
    pixels = np.ascontiguousarray(pixels)
    pixels.flags.writeable = False
    return Image(pixels, altered.valid)


def _moved(image: Image, move: Callable[[PIL.Image.Image], PIL.Image.Image]) -> Image:
    """Applies `move` to every band. A pixel that draws on a masked one is masked."""

    def moved(plane: Levels) -> Levels:
        return np.asarray(move(PIL.Image.fromarray(plane)))

    if image.pixels.shape[2] == 3:
        pixels = moved(image.pixels)
    else:
        pixels = np.dstack([moved(band) for band in np.moveaxis(image.pixels, 2, 0)])
    # Below white, so that a filter's overshoot is not clipped away.
    return Image(pixels, None if image.valid is None else moved(image.valid * np.uint8(200)) == 200)


def _padded(image: Image, before: int, after: int) -> Image:
    margins = [(before, after)] * 2
    valid = None if image.valid is None else np.pad(image.valid, margins, "symmetric")
    return Image(np.pad(image.pixels, [*margins, (0, 0)], "symmetric"), valid)


def _rounded(values: np.typing.NDArray[np.floating]) -> Levels:
    return np.rint(values).clip(0, 255).astype(np.uint8)
