"""The page's requests."""

import dataclasses
import json
import os
import shlex
import zlib
from typing import Annotated, Literal

import numpy as np
from flask import Flask, Response, abort, request
from pydantic import Field, StringConstraints
from xxhash import xxh3_64_hexdigest

from texloom._utils.arrays import Levels
from texloom.images.boxes import Box
from texloom.painting.brush import MAX_POINTS, MAX_RADIUS
from texloom.painting.classes import MAX_VALUE
from texloom.painting.learner import Learner
from texloom.web.app import Json, Posted, new_app

OVERLAY_SIDE = 1536
"""Of a larger image, the overlay covers a square of this side in the middle of the view."""

_MOST_PIXELS_SENT = 4096**2

_Coordinate = Annotated[int, Field(ge=-(10**6), le=10**6)]


class _Stroke(Posted):
    id: Annotated[str, Field(max_length=64)]
    value: Annotated[int, Field(ge=0, le=MAX_VALUE)]
    radius: Annotated[int, Field(ge=0, le=MAX_RADIUS)]
    points: Annotated[
        list[tuple[_Coordinate, _Coordinate]], Field(min_length=1, max_length=MAX_POINTS)
    ]


class _Step(Posted):
    action: Literal["undo", "redo", "clear"]


class _ClassChange(Posted):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)] = (
        ""
    )
    color: Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")] = ""


def create_app(learner: Learner) -> Flask:
    app, strokes, album = new_app(__name__), learner.strokes, learner.strokes.album

    folder = xxh3_64_hexdigest(os.fsencode(strokes.folder.resolve()))
    identity = xxh3_64_hexdigest(ascii([folder, album.root.resolve(), album.names]).encode())

    @app.before_request
    def require_image() -> None:
        # A tab may outlive its server, and find another on the same port, with other images.
        if request.args.get("session", identity) != identity:
            abort(409, "texloom paint has been started on other images: reload this page")
        if (request.view_args or {}).get("image", 0) >= len(album.names):
            abort(404, "there is no such image")

    def asked_box(image: int) -> tuple[Box, int]:
        box, step = Box.of(request.args["box"]), request.args.get("step", 1, type=int)
        fits = box.grown(0, album.shape(image)) == box
        if not (
            fits and 0 < step <= 4096 and box.width * box.height <= _MOST_PIXELS_SENT * step**2
        ):
            abort(400, "that is not a part of the image, or is too large a one")
        return box, step

    @app.get("/api/session")
    def session() -> Json:
        source, kept, model = (
            shlex.quote(str(p)) for p in (album.source, strokes.folder, learner.output)
        )
        return {
            # Strokes that wait in the browser are for one folder.
            "key": folder,
            "identity": identity,
            "title": album.source.resolve().name,
            "images": album.names,
            "model": str(learner.output),
            "strokes": str(strokes.folder),
            "commands": [
                f"texloom segment {model} {source} -o results",
                f"texloom train {source} --strokes {kept} -o {model}",
            ],
            "limits": {"points": MAX_POINTS, "overlay": OVERLAY_SIDE},
        }

    @app.get("/api/state")
    def state() -> Json:
        with strokes.lock:
            strokes.refresh()
            pixels = strokes.pixels
            return {
                "revision": strokes.revision,
                "unsaved": learner.is_unsaved,
                "classes": [
                    {**dataclasses.asdict(own), "pixels": pixels[own.value]}
                    for own in strokes.classes()
                ],
                "sheets": {
                    image: {
                        "revision": sheet.revision,
                        "values": list(sheet.counts),
                        "undo": bool(sheet.done),
                        "redo": bool(sheet.undone),
                    }
                    for image, sheet in enumerate(strokes.sheets)
                    if sheet.revision
                },
            }

    @app.get("/api/images/<int:image>")
    def size(image: int) -> Json:
        height, width = strokes.labels(image).shape
        return {"width": width, "height": height}

    @app.get("/api/images/<int:image>/thumbnail")
    def thumbnail(image: int) -> Response:
        return Response(album.thumbnail(image), mimetype="image/jpeg")

    @app.get("/api/images/<int:image>/picture")
    def picture(image: int) -> Response:
        content = album.picture(image, *asked_box(image), "contrast" in request.args)
        return Response(content, mimetype="image/png")

    @app.get("/api/images/<int:image>/strokes")
    def labels(image: int) -> Response:
        box, step = asked_box(image)
        shown = strokes.labels(image)[box.slices]
        # The greatest in each block, so that no thin stroke falls between the samples.
        for axis in (0, 1) if step > 1 else ():
            shown = np.maximum.reduceat(shown, range(0, shown.shape[axis], step), axis)
        return _planes(shown)

    @app.get("/api/images/<int:image>/overlay")
    def overlay(image: int) -> Response:
        """Two planes: each pixel's class, and the doubt about it from 0 to 31."""
        box, _ = asked_box(image)
        if max(box.shape) > OVERLAY_SIDE:
            abort(400, f"an overlay is up to {OVERLAY_SIDE} pixels a side")
        found = learner.segment(image, box)
        values = np.array([*found.classes, 0], np.uint8)[found.codes]
        doubt = ((1 - found.confidence) * 62).clip(0, 31).astype(np.uint8) * (values > 0)
        response = _planes(values, doubt)
        response.headers["X-About"] = json.dumps({"unfamiliar": found.unfamiliar})
        return response

    @app.post("/api/images/<int:image>/strokes")
    def draw(image: int) -> Json:
        strokes.draw(image, **dict(_Stroke.posted()))
        return state()

    @app.post("/api/images/<int:image>/steps")
    def step(image: int) -> Json:
        if (action := _Step.posted().action) == "clear":
            strokes.clear(image)
        else:
            strokes.step(image, back=action == "undo")
        return state()

    @app.post("/api/classes")
    def add_class() -> Json:
        return {"added": strokes.add_class().value, **state()}

    @app.patch("/api/classes/<int:value>")
    def change_class(value: int) -> Json:
        strokes.change_class(value, **_ClassChange.posted().model_dump(exclude_unset=True))
        return state()

    @app.delete("/api/classes/<int:value>")
    def remove_class(value: int) -> Json:
        strokes.remove_class(value)
        return state()

    @app.post("/api/model")
    def save() -> Json:
        return {"summary": learner.save().evaluation.summary(), **state()}

    return app


def _planes(*planes: Levels) -> Response:
    """A byte a pixel, for the page to colour. They are compressed for the sake of SSH tunnels."""
    content = zlib.compress(b"".join(plane.tobytes() for plane in planes), 1)
    return Response(
        content, headers={"Content-Encoding": "deflate"}, mimetype="application/octet-stream"
    )
