"""The page, in a real browser."""

import numpy as np
import pytest

from folders import CLASSES, save
from pages import chromium
from texloom import synthetic
from texloom.search import build_index

pytestmark = pytest.mark.slow

MARKUP = "<script>alert(1)<img src=x onerror=alert(2)>"
DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture
def page():
    with chromium() as browser:
        yield browser.new_page()


def test_browsing_searching_and_linking(page, serving, images, tmp_path):
    from playwright.sync_api import expect

    save(images / f"{MARKUP}.png", synthetic.texture("bark", 0, 48))
    index = build_index(images, tmp_path / "index")
    mosaic = np.hstack([synthetic.texture(name, 99, 48) for name in CLASSES])
    content = list(save(tmp_path / "mosaic.png", mosaic).read_bytes())
    surprises, requests = [], []
    page.on("dialog", lambda dialog: (surprises.append(dialog.message), dialog.accept()))
    page.on("pageerror", surprises.append)
    page.on("request", lambda request: requests.append(request.url))

    with serving(index) as server:
        home = f"http://127.0.0.1:{server.port}/"
        page.goto(server.address)
        expect(page.locator("#collection .card")).to_have_count(13)
        expect(page.locator("#collection .card").first).to_have_text(f"{MARKUP}.png")

        page.evaluate(DROP, ["notes.txt", [1, 2, 3]])
        expect(page.locator("#notice")).to_contain_text("notes.txt: not an image")
        page.evaluate(DROP, [MARKUP, content])
        expect(page.locator("#query-name")).to_have_text(MARKUP)
        stage = page.locator("#stage").bounding_box()
        page.mouse.move(stage["x"] + stage["width"] * 2 / 3, stage["y"] + stage["height"] * 11 / 12)
        page.mouse.down()
        page.mouse.move(stage["x"] + stage["width"] / 3, stage["y"] - 10, steps=2)
        page.mouse.up()
        expect(page.locator("#query-hint")).to_contain_text("48 × 44 at 48, 0")
        expect(page.locator("#matches .card").first).to_contain_text("moss_")

        targets = {"text": MARKUP, "url": f"{home}shared/icon.svg", "image": None}
        for count, (kind, target) in enumerate(targets.items(), start=1):
            page.click("#author")
            page.fill("[name=title]", f"<b>{kind}")
            page.keyboard.press("Escape")
            page.click("#author")
            page.check(f"[value={kind}]")
            if target:
                page.fill(f"[name={kind}]", target)
            else:
                page.click("#targets .card:has-text('sand_1')")
            page.click("#save")
            expect(page.locator("#followed .row")).to_have_count(count)

        page.click("[data-tab=collection]")
        page.fill("#filter", "MOSS_2")
        expect(page.locator("#collection .card")).to_have_count(1)
        page.click("#collection .card")
        expect(page.locator("#query-name")).to_have_text("moss/moss_2.png")
        page.click("#followed .follow:has-text('<b>text')")
        expect(page.locator("#document")).to_have_text(MARKUP)
        page.click("#close")
        page.click("#followed .follow:has-text('<b>image')")
        expect(page.locator("#document img")).to_have_js_property("naturalWidth", 48)
        page.click("#close")
        with page.context.expect_page() as opened:
            page.click("#followed .follow:has-text('<b>url')")
        expect(opened.value).to_have_url(targets["url"])

        page.go_back()
        expect(page.locator("#query-hint")).to_contain_text("48 × 44")
        assert not surprises
        page.click("[data-tab=links]")
        page.locator("#links button:text-is('Remove')").first.click()
        expect(page.locator("#links .row")).to_have_count(2)

    assert [(link.kind, link.box) for link in index.links] == [
        (kind, (48, 0, 48, 44)) for kind in ("url", "image")
    ]
    assert all(url.startswith(home) for url in requests)
