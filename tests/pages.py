"""Running a page's real server, and a real browser."""

import shutil
import threading
from contextlib import contextmanager

import pytest


@contextmanager
def running(listening):
    """Run the server of a `listening` block on another thread."""
    with listening as server:
        thread, inner = threading.Thread(target=server.run), server.waitress
        thread.start()
        try:
            yield server
        finally:
            inner.task_dispatcher.shutdown()
            inner.trigger.pull_trigger(lambda: [c.close() for c in list(inner._map.values())])
            thread.join()


@contextmanager
def chromium():
    """A browser that can reach nothing but this computer."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = driver.chromium.launch(executable_path=program, args=offline)
        playwright.expect.set_options(timeout=30_000)
        yield browser
        browser.close()


def paint_stroke(page, *points):
    """Drag the mouse through these (x, y) of the paint page's image."""
    view = page.evaluate("import('/static/view.js').then(({ view }) => ({ ...view, onMove: 0 }))")
    stage = page.locator("#stage").bounding_box()
    for count, point in enumerate(points):
        x, y = (
            stage[k] + view[k] + (at + 0.5) * view["scale"]
            for k, at in zip("xy", point, strict=True)
        )
        page.mouse.move(x, y)
        if not count:
            page.mouse.down()
    page.mouse.up()
