"""The paint page, in a real browser."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_array_equal

import texloom
from pages import chromium, paint_stroke, running
from texloom.painting.serving import listening, open_session

pytestmark = pytest.mark.slow

SHOWN = """(layer) => import("/static/stage.js").then(
    ({ layers }) => [...layers[layer].content.values],
)"""
COLOR = """([x, y]) => import("/static/view.js").then(({ view }) => [
    ...document.getElementById("picture").getContext("2d")
        .getImageData(view.x + x * view.scale, view.y + y * view.scale, 1, 1).data,
])"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def tab(browser):
    """Opens an address. No page may fail, show a dialog of the browser's, or ask another host."""
    context, surprises = browser.new_context(viewport={"width": 900, "height": 560}), []
    context.on("weberror", lambda error: surprises.append(error.error))
    context.on("dialog", surprises.append)
    context.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or surprises.append(r))

    def opened(address):
        page = context.new_page()
        page.goto(address)
        page.wait_for_selector("#image-name:has-text('×')")
        return page

    yield opened
    context.close()
    assert not surprises


def settled(page, layer="overlay"):
    page.wait_for_selector("#status[data-state=idle]:has-text('saved')")
    page.wait_for_selector("#next-doubt:enabled")
    return np.reshape(page.evaluate(SHOWN, layer), (96, 144))


def strokes():
    with PIL.Image.open("model.strokes/a.png") as labels:
        return np.array(labels)


def test_painting_correcting_reloading_and_saving(tab, cli):
    with running(listening(open_session("images", "model", n_jobs=1), 0)) as server:
        page = tab(server.address)
        page.click("#classes .name >> nth=0")
        page.keyboard.type("<b>moss")
        page.keyboard.press("Enter")
        page.keyboard.press("]")
        paint_stroke(page, (10, 10), (30, 45), (10, 85))
        page.keyboard.press("2")
        paint_stroke(page, (60, 10), (80, 45), (60, 85))
        first = settled(page)
        assert (first[:, :40] == 1).mean() > 0.9 < (first[:, 56:88] == 2).mean()

        # The overlay is on the canvas, in the class's colour.
        page.fill("#opacity", "1")
        page.evaluate("new Promise(requestAnimationFrame)")
        assert page.evaluate(COLOR, [70, 48]) == [0x2F, 0x9B, 0xFF, 255]

        # Bark was given one of the classes, and is to have the other.
        wanted = 3 - int(np.median(first[:, 104:]))
        page.keyboard.press(str(wanted))
        paint_stroke(page, (110, 10), (130, 45), (110, 85))
        corrected = settled(page)
        assert (corrected[:, 104:] == wanted).mean() > 0.9
        page.keyboard.press("Control+z")
        assert_array_equal(settled(page), first)
        page.keyboard.press("Control+Shift+z")
        settled(page)

        page.reload()
        assert_array_equal(settled(page), corrected)
        assert_array_equal(settled(page, "strokes"), strokes())
        assert page.input_value("#classes .name >> nth=0") == "<b>moss"

        # After zooming and moving, a stroke still lands under the pointer.
        page.mouse.move(500, 300)
        page.mouse.wheel(0, -150)
        page.mouse.down(button="right")
        page.mouse.move(530, 280)
        page.mouse.up(button="right")
        page.keyboard.press("e")
        assert strokes()[45, 80] == 2
        paint_stroke(page, (80, 45))
        shown = {"a.tif": settled(page)}
        assert strokes()[45, 80] == 0

        page.keyboard.press("u")
        page.keyboard.press("n")
        page.keyboard.press("ArrowRight")
        page.wait_for_selector("#image-name:has-text('b.png')")
        shown["more/b.tif"] = settled(page)
        page.keyboard.press("Control+s")
        page.wait_for_selector("#saved[open]")
        assert "<b>moss" in page.inner_text("#summary")

    assert cli("train", "images", "--strokes", "model.strokes", "-o", "again").returncode == 0
    for model in ("model", "again"):
        assert cli("segment", model, "images", "-o", f"by {model}").returncode == 0
        for name, labels in shown.items():
            assert_array_equal(tifffile.imread(Path(f"by {model}", name)), labels)


@contextmanager
def started(port):
    command = [sys.executable, "-m", "texloom", "paint", "images", "-o", "model", "-j", "1"]
    pipes = {"stderr": subprocess.PIPE, "stdout": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([*command, "--port", port], **pipes) as process:
        try:
            yield process, re.search(r"http://\S+", process.stderr.readline())[0]
        finally:
            process.kill()


@pytest.mark.skipif(os.name == "nt", reason="a process is ended there without a signal")
def test_strokes_survive_two_tabs_and_a_killed_server(tab):
    with started("0") as (process, address):
        one, other = tab(address), tab(address)
        paint_stroke(one, (10, 10), (10, 80))
        other.keyboard.press("2")
        paint_stroke(other, (70, 10), (70, 80))
        assert_array_equal(settled(one), settled(other))
        process.kill()
        process.wait()
    assert strokes()[40, [10, 70, 120]].tolist() == [1, 2, 0]

    # This stroke starts under the message.
    other.wait_for_selector("#trouble:has-text('wait in this browser')")
    paint_stroke(other, (120, 10), (120, 80))
    other.wait_for_selector("#status:has-text('1 change not saved')")
    other.close()
    with started(re.search(r":(\d+)/", address)[1]) as (process, address):
        settled(tab(address))
        assert strokes()[40, [10, 70, 120]].tolist() == [1, 2, 2]
        one.wait_for_selector("#trouble", state="hidden")
        process.terminate()
        assert process.wait() == 0
    assert texloom.load_model("model").classes.tolist() == [1, 2]
