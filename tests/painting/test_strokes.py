"""The paint page's server: its strokes, classes and files."""

import itertools
import os
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import texloom
from folders import save
from texloom import TexloomError
from texloom.painting import album
from texloom.painting.app import create_app
from texloom.painting.brush import covered
from texloom.painting.serving import open_session


class Session:
    """A server's app, asked as the page asks it."""

    def __init__(self, **options):
        self.learner = open_session("images", "model", n_jobs=1, **options)
        app = create_app(self.learner)
        self._client, self.count = app.test_client(), 0
        self._client.get(f"/?token={app.config['TOKEN']}").close()

    def __call__(self, method, path, **body):
        headers = {"X-Texloom": "1"}
        return self._client.open(f"/api/{path}", method=method, json=body or None, headers=headers)

    def draw(self, value, *points, image=0, id=None):
        self.count += 1
        stroke = {"id": id or str(self.count), "value": value, "radius": 1, "points": points}
        return self("POST", f"images/{image}/strokes", **stroke)

    def step(self, action):
        return self("POST", "images/0/steps", action=action)


def on_disk(name="a.png"):
    with PIL.Image.open(Path("model.strokes", name)) as labels:
        return np.array(labels)


@given(
    st.lists(st.tuples(st.integers(-9, 49), st.integers(-9, 49)), min_size=1, max_size=4),
    st.integers(0, 9),
)
def test_a_stroke_covers_what_lies_within_its_radius(points, radius):
    painted = np.zeros((40, 40), bool)
    if under := covered(points, radius, painted.shape):
        painted[under[0].slices] = under[1]
    ends = np.array([points[0], *points])
    path = np.concatenate([np.linspace(a, b, 200) for a, b in itertools.pairwise(ends)])
    grid = np.stack(np.meshgrid(range(40), range(40)), axis=2)
    distances = np.linalg.norm(grid[:, :, None] - path, axis=3).min(axis=2)
    assert painted[distances < radius - 0.75].all()
    assert not painted[distances > radius + 1.5].any()


def test_each_step_is_on_disk_when_it_is_answered():
    session = Session()
    session.draw(1, (5, 5), (30, 5))
    first = on_disk()
    session.draw(2, (20, 0), (20, 9), id="twice")
    session.draw(2, (20, 0), (20, 9), id="twice")
    session.draw(0, (6, 5))
    assert on_disk()[5, [6, 10, 20]].tolist() == [0, 1, 2]
    session.step("undo")
    session.step("undo")
    assert_array_equal(on_disk(), first)
    session.step("redo")
    second = on_disk()
    session.step("clear")
    assert not on_disk().any()
    session.step("undo")
    assert_array_equal(on_disk(), second)
    assert second[5, 20] == 2


def test_a_failed_write_changes_nothing_and_the_stroke_can_be_sent_again(monkeypatch):
    session = Session()
    session.draw(1, (5, 5))
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", lambda _: Path("no/room").stat())
        assert session.draw(2, (9, 9), id="x").status_code == 500
    assert session("GET", "state").json["sheets"]["0"]["values"] == [1]
    session.draw(2, (9, 9), id="x")
    assert on_disk()[[5, 9], [5, 9]].tolist() == [1, 2]


def test_two_servers_and_a_restart_keep_each_other_s_strokes_and_names():
    one, other = Session(), Session()
    one.draw(1, (5, 5))
    other.draw(2, (9, 9))
    one.draw(1, (20, 20))
    other("PATCH", "classes/2", name="=sand, <b>")
    one("PATCH", "classes/1", name="007")
    assert on_disk()[[5, 9, 20], [5, 9, 20]].tolist() == [1, 2, 1]
    classes = Session()("GET", "state").json["classes"]
    assert [own["name"] for own in classes] == ["007", "=sand, <b>"]


def test_a_removed_class_comes_back_with_undo():
    session = Session()
    session("PATCH", "classes/2", name="sand")
    session.draw(2, (9, 9))
    assert [own["value"] for own in session("DELETE", "classes/2").json["classes"]] == [1]
    assert not on_disk().any()
    assert session("POST", "classes").json["added"] == 3
    assert [own["name"] for own in session.step("undo").json["classes"]][1] == "sand"
    assert session("PATCH", "classes/1", name="Sand").status_code == 400


def test_images_of_one_stem_have_their_own_strokes_which_training_finds():
    save(Path("images/a.bmp"), np.array(PIL.Image.open("images/more/b.png")))
    session = Session()
    session.draw(1, (9, 9), (9, 80), image=0)
    session.draw(2, (70, 9), (70, 80), image=1)
    session("POST", "model")
    again = texloom.train_segmenter("images", "model.strokes", score=False, n_jobs=1)
    assert_array_equal(again.network.hidden, texloom.load_model("model").network.hidden)


def test_labels_from_elsewhere_are_painted_on_only_by_force_and_are_kept():
    save(Path("model.strokes/a_mask.png"), theirs := np.eye(96, 144, dtype=np.uint8) * 7)
    with pytest.raises(TexloomError, match="--force"):
        Session()
    Session(force=True).draw(1, (100, 5))
    assert_array_equal(on_disk("a_mask.png")[:, :96], theirs[:, :96])
    assert [own["value"] for own in Session()("GET", "state").json["classes"]] == [1, 2, 7]


def test_what_cannot_be_saved_is_refused_at_the_start(cli):
    Path("notes").write_text("mine")
    assert "--force" in cli("paint", "images", "-o", "notes").stderr
    assert "of their own" in cli("paint", "images", "-o", "m", "--strokes", ".").stderr
    assert "no such" in cli("paint", "nowhere", "-o", "m").stderr


def test_a_bad_request_or_image_gets_a_message(monkeypatch):
    Path("images/z.png").write_text("cut")
    session = Session()
    answers = [
        session.draw(1, (5, 5), image=9),
        session.draw(1, (5, 5), image=2),
        session.draw(255, (5, 5)),
        session.draw(1),
        session("GET", "images/0/overlay?box=0,0,9,9"),
        session("GET", "images/0/picture?box=0,0,999,9"),
        session("GET", "images/0/strokes?box=0,0,9,9&step=0"),
        session("PATCH", "classes/1", color="red"),
        session("POST", "images/0/steps?session=another", action="clear"),
    ]
    assert [answer.status_code for answer in answers] == [404, *[400] * 7, 409]
    assert not Path("model.strokes").exists()
    monkeypatch.setattr(album, "MAX_PIXELS", 100)
    assert "megapixels" in session("GET", "images/1").json["error"]


def test_a_thin_stroke_shows_from_afar():
    session = Session()
    session.draw(1, (5, 5))
    shown = zlib.decompress(session("GET", "images/0/strokes?box=0,0,144,96&step=10").data)
    assert (len(shown), shown[0]) == (15 * 10, 1)


@pytest.mark.parametrize("image", [0, 1])
def test_strokes_belong_to_the_image_in_their_own_subfolder(image):
    Path("images/more/b.png").rename("images/more/a.png")
    save(Path("model.strokes/stray.png"), np.ones((9, 9), np.uint8))
    session = Session()
    session.draw(1, (9, 9), (9, 80), image=image)
    session.draw(2, (70, 9), (70, 80), image=image)
    assert list(Session()("GET", "state").json["sheets"]) == [str(image)]
    summary = texloom.train_segmenter("images", "model.strokes", score=False).evaluation.summary()
    assert "they have no strokes: a.png" in summary
    assert "no image has their names: stray.png" in summary


def test_a_model_that_lacks_the_last_strokes_is_not_called_saved(cli):
    session = Session()
    session.draw(1, (9, 9), (9, 80))
    session.draw(2, (70, 9), (70, 80))
    session("POST", "model")
    assert not Session()("GET", "state").json["unsaved"]
    os.utime("model", (0, Path("model.strokes/a.png").stat().st_mtime - 5))
    assert Session()("GET", "state").json["unsaved"]

    # Strokes and earlier results among the images are not segmented.
    for output in ("first", "second"):
        assert "of 2 images" in cli("segment", "model", ".", "-o", output).stderr
