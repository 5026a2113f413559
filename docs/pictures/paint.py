"""The paint page in Chromium, after a few strokes on a mosaic."""

import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import PIL.Image
from scipy import ndimage

from texloom.painting.serving import listening, open_session
from texloom.synthetic import mosaic

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from pages import chromium, paint_stroke, running

NAMES = ("bark", "coral", "moss", "sand")


def wavy_stroke(region):
    """Through the middle of a region."""
    depth = ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    (y, x), along = np.unravel_index(depth.argmax(), depth.shape), np.linspace(-1, 1, 24)
    reach = 0.8 * depth.max()
    return np.column_stack([x + reach * along, y + reach / 3 * np.sin(4 * along)]).tolist()


def screenshot(folder):
    (images := folder / "surfaces").mkdir()
    scenes = [mosaic(seed=seed, side=512) for seed in range(4)]
    for number, (image, _) in enumerate(scenes, 1):
        PIL.Image.fromarray(image).save(images / f"sample_{number}.png")
    session = open_session(images, folder / "model")
    with running(listening(session, 0)) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1100, "height": 700})
        page.goto(server.address)
        page.wait_for_selector("#hint:has-text('Paint')")
        for value, name in enumerate(NAMES, 1):
            if value > 2:
                page.click("#add-class")
            page.click(f"#classes li:nth-child({value})")
            page.fill(f"#classes li:nth-child({value}) .name", name)
            page.keyboard.press("Enter")
            paint_stroke(page, *wavy_stroke(scenes[0][1] == value))
        page.wait_for_selector("#status[data-state=idle]")
        return PIL.Image.open(io.BytesIO(page.screenshot()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        picture = screenshot(Path(folder)).convert("RGB")
    picture.save(Path(__file__).with_suffix(".jpg"), quality=85, subsampling=0)
