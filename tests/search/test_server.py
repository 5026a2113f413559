import http.client
import io
import json
import mimetypes
import os
import subprocess
import sys
from contextlib import closing
from urllib.parse import quote

import numpy as np
import PIL.Image
import pytest
import tifffile

from folders import save
from texloom import synthetic
from texloom.errors import ImageError
from texloom.images.thumbnail import preview
from texloom.search.database import transaction
from texloom.search.server import gallery, uploads
from texloom.search.server.app import create_app
from texloom.web import guards

LINK = {"image": "file-1", "kind": "text", "target": "words"}


@pytest.fixture
def server(index, serving):
    with serving(index) as running:
        yield running


@pytest.fixture
def ask(server):
    """A request as the page makes it, but for `headers`; one that is `None` is left out."""

    def request(method, path, body=None, **headers):
        headers = {"X_Texloom": "1", "Cookie": f"texloom-{server.port}={server.token}", **headers}
        sent = {name.replace("_", "-"): value for name, value in headers.items() if value}
        with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
            connection.request(method, path, json.dumps(body) if type(body) is dict else body, sent)
            response = connection.getresponse()
            response.body = response.read()
        if response.getheader("Content-Type") == "application/json":
            response.body = json.loads(response.body)
        return response

    return request


def test_it_binds_to_loopback_and_says_when_the_port_is_taken(cli, index, server):
    assert server.waitress.socket.getsockname()[0] == "127.0.0.1"
    done = cli("serve", index.path, "--port", server.port)
    assert (done.returncode, "--port" in done.stderr) == (2, True)


def test_a_missing_extra_gets_its_install_command(cli, index, monkeypatch):
    monkeypatch.setitem(sys.modules, "flask", None)
    assert 'pip install "texloom[serve]"' in cli("serve", index.path).stderr


def test_an_upload_is_searched_as_python_would(ask, index, tmp_path):
    file = save(tmp_path / "query.png", synthetic.texture("moss", 99, 48))
    image = ask("POST", "/api/uploads?name=../../query.png", file.read_bytes()).body["image"]
    found = ask("POST", "/api/search", {"image": image, "box": [1, 2, 40, 40], "k": 3}).body
    expected = index.search(file, 3, box=(1, 2, 40, 40))
    assert [(m["name"], m["distance"]) for m in found["matches"]] == [
        (f"moss/{match.path.name}", match.distance) for match in expected
    ]


def test_foreign_hosts_and_other_sites_are_refused(ask, index, server):
    port = server.port
    strangers = [
        *({"Host": host} for host in ("example.org", f"localhost.example.org:{port}")),
        {"Host": f"example.org:{port}", "Origin": f"http://example.org:{port}"},
        *({"Origin": origin} for origin in ("https://example.org", "null", "http://127.0.0.1:1")),
        *({"Sec_Fetch_Site": site} for site in ("cross-site", "same-site")),
    ]
    for headers in strangers:
        for path in ("/", "/api/files", "/pictures/file-1", "/static/page.js"):
            assert ask("GET", path, **headers).status == 403
        assert ask("POST", "/api/links", LINK, **headers).status == 403
    assert ask("POST", "/api/links", LINK, X_Texloom=None).status == 403
    assert not len(index.links)
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert ask("POST", "/api/links", LINK, **own, Sec_Fetch_Site="same-origin").status == 200
    assert ask("DELETE", "/api/links/1", X_Texloom=None).status == 403
    assert "script-src 'self';" in ask("GET", "/").getheader("Content-Security-Policy")


def test_nothing_is_served_without_the_token(ask, index, server):
    for cookie in (None, f"texloom-{server.port}=wrong", f"texloom-{server.port}=é"):
        for path in ("/", "/?token=é", "/?token=", "/api/files", "/pictures/file-1", "/nowhere"):
            assert ask("GET", quote(path, "/?="), Cookie=cookie).status == 403
        assert ask("POST", "/api/links", LINK, Cookie=cookie).status == 403
    assert not len(index.links)
    cookie = ask("GET", f"/?token={server.token}", Cookie=None).getheader("Set-Cookie")
    assert "HttpOnly" in cookie
    assert ask("GET", "/pictures/file-1", Cookie=cookie.partition(";")[0]).status == 200


def test_scripts_have_their_type_whatever_the_system_says(index):
    mimetypes.add_type("text/plain", ".js")
    app = create_app(index, index.path.parent)
    token = app.config["TOKEN"]
    with app.test_client().get(f"/shared/shared.js?token={token}") as response:
        assert response.mimetype == "text/javascript"


def test_only_indexed_files_are_served_and_only_as_pictures(ask, index, images):
    private = save(images / "private.png", synthetic.texture("bark"))
    assert ask("GET", "/pictures/file-1").getheader("Content-Type") == "image/jpeg"
    for name in ("file-13", "file--1", f"file-{10**30}", "private.png", "upload-1", str(private)):
        assert ask("GET", f"/pictures/{name}").status in (308, 404)
        assert ask("POST", "/api/search", {"image": name}).status == 404
        assert ask("POST", "/api/links", {**LINK, "kind": "image", "target": name}).status == 404
    for path in ("/static/../app.py", "/static/%2e%2e/app.py", "/images.index"):
        assert ask("GET", path).status == 404
    (images / "coral" / "coral_0.png").write_text("a secret")
    answer = ask("GET", "/pictures/file-1")
    assert (answer.status, "secret" in answer.body["error"]) == (400, False)


def test_uploads_are_limited_in_size_and_number(ask, images):
    too_long = str(guards.MAX_UPLOAD_BYTES + 1)
    assert ask("POST", "/api/uploads", Content_Length=too_long).status == 413
    assert ask("POST", "/api/search", b" " * (guards.MAX_JSON_BYTES + 1)).status == 413
    assert (
        "notes.txt: not an image" in ask("POST", "/api/uploads?name=notes.txt", b"a").body["error"]
    )
    content = (images / "moss" / "moss_0.png").read_bytes()
    names = [ask("POST", "/api/uploads", content).body["image"] for _ in range(17)]
    assert [ask("GET", f"/pictures/{name}").status for name in names[:2]] == [404, 200]


@pytest.mark.parametrize(
    "suffix", ["png", "jpg", "tif", "bmp", "webp", "gif", "ppm", "jp2", "avif"]
)
def test_an_upload_of_too_many_pixels_is_never_decoded(ask, tmp_path, monkeypatch, suffix):
    PIL.Image.fromarray(synthetic.texture("moss", 0, 48)).save(file := tmp_path / f"a.{suffix}")
    monkeypatch.setattr(uploads, "MAX_PIXELS", 48 * 48)
    assert ask("POST", "/api/uploads", file.read_bytes()).status == 200
    monkeypatch.setattr(uploads, "MAX_PIXELS", 48 * 48 - 1)
    monkeypatch.delattr(gallery, "read_image")
    assert "megapixels" in ask("POST", "/api/uploads", file.read_bytes()).body["error"]


def test_a_small_file_that_holds_a_huge_image_is_refused(ask, tmp_path):
    PIL.Image.new("1", (10_000, 10_000)).save(wide := tmp_path / "wide.png")
    tifffile.imwrite(deep := tmp_path / "deep.tif", shape=(100, 1000, 1000), dtype=float)
    assert "80 megapixels" in ask("POST", "/api/uploads", wide.read_bytes()).body["error"]
    with pytest.raises(ImageError, match="640 MB"):
        uploads.require_small(deep)
    assert "HEIF" in ask("POST", "/api/uploads?name=phone.HEIC", b"a").body["error"]


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="a process is ended there without a signal")
def test_a_terminated_server_removes_its_uploads_folder(index, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "texloom", "serve", index.path, "--port", "0"]
    environment = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment) as process:
        started, during = process.stderr.readline(), list(scratch.iterdir())
        process.terminate()
    assert (b"serving" in started, len(during), list(scratch.iterdir())) == (True, 1, [])


def test_a_link_cannot_run_script_even_if_the_index_says_so(ask, index):
    link = {**LINK, "kind": "url", "target": "javascript:alert(1)"}
    assert ask("POST", "/api/links", link).status == 400
    ask("POST", "/api/links", {**link, "target": "https://example.org"})
    with transaction(index.path, write=True) as database:
        database.execute("UPDATE links SET target = ?", [link["target"].encode()])
    assert ask("GET", "/api/links").body["links"][0]["kind"] == "text"


def test_a_malformed_request_gets_a_message(ask):
    bodies = [b"{", b"[]", {}, *({"image": "file-1", "box": b} for b in ([0, 0, 99, 9], [1]))]
    for body in [*bodies, {"image": "file-1", "k": 10**9}, {"image": "patch-5"}]:
        answer = ask("POST", "/api/search", body)
        assert (answer.status, list(answer.body)) == (400, ["error"])


@pytest.mark.parametrize("scale", [np.uint16(257), np.uint16(13), 1 / 255, np.float32(0.37)])
def test_a_preview_shows_any_depth(scale):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (16, 1))
    shown = np.array(PIL.Image.open(io.BytesIO(preview(ramp * scale))), int)
    assert np.abs(shown - ramp).max() <= 3
