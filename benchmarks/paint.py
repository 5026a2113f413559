"""How soon the paint page's overlay follows a stroke, on a megapixel, in Chromium.

    python benchmarks/paint.py

It is timed in the page, from the release of the button to the frame that has the new overlay.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import PIL.Image

from measure import duration, table
from texloom import synthetic
from texloom.painting.serving import listening, open_session

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from pages import chromium, paint_stroke, running

SIDE, STROKES = 1024, 16

STOPWATCH = """async () => {
    const { layers, scene } = await import("/static/stage.js");
    const onLoad = scene.onLoad;
    addEventListener("pointerup", () => {
        const [began, before] = [performance.now(), layers.overlay.content];
        window.waited = new Promise((done) => (scene.onLoad = () => {
            onLoad();
            if (layers.overlay.content === before) return;
            requestAnimationFrame(() => setTimeout(() => done((performance.now() - began) / 1000)));
        }));
    }, true);
}"""


def row(browser, bands: int) -> list[str]:
    image, truth = synthetic.mosaic(side=SIDE)
    image = image if bands == 3 else image[..., 1]
    system, random = browser.new_browser_cdp_session(), np.random.default_rng(0)

    def browser_seconds() -> float:
        return sum(p["cpuTime"] for p in system.send("SystemInfo.getProcessInfo")["processInfo"])

    def points(value: int) -> list[tuple[int, int]]:
        """A stroke of 100 pixels within a class."""
        fits = np.argwhere((truth[:, :-100] == value) & (truth[:, 100:] == value))
        y, x = random.choice(fits).tolist()
        return [(x, y), (x + 100, y)]

    measured = []
    with tempfile.TemporaryDirectory() as folder:
        PIL.Image.fromarray(image).save(file := Path(folder, "mosaic.png"), compress_level=1)
        with running(listening(open_session(file, Path(folder, "m"), n_jobs=1), 0)) as server:
            page = browser.new_page(viewport={"width": 1360, "height": 820})
            page.goto(server.address)
            page.wait_for_selector("#hint:has-text('Paint')")
            page.evaluate(STOPWATCH)
            for count in (3, 4):
                page.click("#add-class")
                page.wait_for_selector(f"#classes li:nth-child({count}) .name:focus")
                page.keyboard.press("Enter")
            for stroke in range(STROKES):
                page.keyboard.press(str(value := stroke % 4 + 1))
                through, began = points(value), (time.process_time(), browser_seconds())
                paint_stroke(page, *through)
                if stroke:
                    waited = page.evaluate("window.waited")
                    used = time.process_time() - began[0], browser_seconds() - began[1]
                    measured.append((waited, *used))
            page.close()
    (first, *_), *later = measured
    waits, *seconds = zip(*later, strict=True)
    figures = [first, statistics.median(waits), max(waits), *map(statistics.median, seconds)]
    return ["Colour" if bands == 3 else "Grey", *map(duration, figures)]


def overlay(_: str = "1") -> None:
    header = ["First overlay", "Later: median", "Slowest", "Server's CPU", "Browser's CPU"]
    with chromium() as browser:
        table([f"{SIDE}², one thread", *header], (row(browser, bands) for bands in (1, 3)))


if __name__ == "__main__":
    overlay()
