"""The page's requests."""

import itertools
from pathlib import Path
from typing import Any, Literal

from flask import Flask, Response, request

from texloom.images.boxes import Box
from texloom.images.thumbnail import FULL_SIDE
from texloom.plugins import registry
from texloom.search.index import Index
from texloom.search.link_table import Link
from texloom.search.links import is_web_address, worth_showing
from texloom.search.server.gallery import THUMBNAIL_SIDE, Gallery
from texloom.web import guards
from texloom.web.app import Json, Posted, new_app

_FILES_A_PAGE = 60
_LINKS_SHOWN = 12


class _Region(Posted):
    image: str
    box: Box | None = None


class _Query(_Region):
    k: int = 24
    distinct: bool = False


class _NewLink(_Region):
    kind: Literal["image", "text", "url"]
    target: str
    title: str = ""


def create_app(index: Index, uploads: Path) -> Flask:
    app = new_app(__name__)
    gallery = Gallery(index, uploads)
    # An index that cannot be searched is refused now, and not in the browser.
    _about(index)

    @app.get("/api/index")
    def about() -> Json:
        return _about(index)

    @app.get("/api/files")
    def files() -> Json:
        words = request.args.get("filter", "").casefold().split()
        named = ((id, gallery.name(path)) for id, path in gallery.files().items())
        kept = (file for file in named if all(word in file[1].casefold() for word in words))
        start = min(max(0, request.args.get("start", 0, type=int)), 1 << 40)
        some = list(itertools.islice(kept, start, start + _FILES_A_PAGE + 1))
        listed = [{"image": f"file-{id}", "name": name} for id, name in some[:_FILES_A_PAGE]]
        return {"files": listed, "more": len(some) > _FILES_A_PAGE}

    @app.get("/pictures/<image>")
    def picture(image: str) -> Response:
        box = Box.of(request.args["box"]) if "box" in request.args else None
        side = FULL_SIDE if "full" in request.args else THUMBNAIL_SIDE
        return Response(gallery.picture(image, box, side), mimetype="image/jpeg")

    @app.post("/api/uploads")
    def upload() -> Json:
        return {"image": gallery.upload(request.stream, request.args.get("name", "the upload"))}

    @app.post("/api/search")
    def search() -> Json:
        query = _Query.posted()
        pixels = gallery.pixels(query.image)
        matches = index.search(pixels, query.k, box=query.box, distinct=query.distinct)
        followed = worth_showing(index.links.follow(pixels, box=query.box), _LINKS_SHOWN)
        gallery.files()  # Names are cut by the latest listing.
        return {
            "width": pixels.shape[1],
            "height": pixels.shape[0],
            "matches": [
                {
                    "image": f"file-{match.file}",
                    "name": gallery.name(str(match.path)),
                    "box": match.box,
                    "distance": match.distance,
                }
                for match in matches
            ],
            "links": [
                {**_shown(match.link), "distance": match.distance, "similar": match.similar}
                for match in followed
            ],
        }

    @app.get("/api/links")
    def links() -> Json:
        return {"links": [_shown(link) for link in index.links]}

    @app.post("/api/links")
    def add_link() -> Json:
        new = _NewLink.posted()
        source = gallery.path(new.image) or gallery.pixels(new.image)
        target: Any = new.target
        if new.kind == "image":
            target = gallery.path(target) or gallery.pixels(target)
        return _shown(index.links.add(source, box=new.box, title=new.title, **{new.kind: target}))

    @app.get("/api/links/<int:id>/picture")
    def link_picture(id: int) -> Response:
        return Response(index.links.picture(id), mimetype="image/jpeg")

    @app.delete("/api/links/<int:id>")
    def remove_link(id: int) -> Json:
        index.links.remove(id)
        return {}

    return app


def _about(index: Index) -> Json:
    return {
        "name": index.path.name,
        "images": len(index),
        "links": len(index.links),
        "descriptor": registry.identify(type(index.descriptor))[1],
        "tiles": index.tiles,
        "upload_limit": guards.MAX_UPLOAD_BYTES,
    }


def _shown(link: Link) -> Json:
    # The index may have come from anywhere, so what it calls a URL is checked again.
    safe = link.kind == "image" or (link.kind == "url" and is_web_address(link.target))
    return {
        "id": link.id,
        "title": link.title,
        "kind": link.kind if safe else "text",
        "target": Path(link.target).name if link.kind == "image" else link.target,
    }
