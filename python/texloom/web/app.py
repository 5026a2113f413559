"""The Flask application that each page adds its requests to."""

import mimetypes
import secrets
from typing import Any, Self

import pydantic
from flask import Blueprint, Flask, Response, request
from werkzeug.exceptions import HTTPException

from texloom.errors import TexloomError
from texloom.web import guards

Json = dict[str, Any]

# Windows takes types from its registry, where .js may be text/plain, which browsers will not run.
_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".html": "text/html",
}


class Posted(pydantic.BaseModel):
    """The JSON body of a request."""

    @classmethod
    def posted(cls) -> Self:
        request.max_content_length = guards.MAX_JSON_BYTES
        return cls.model_validate_json(request.get_data())


def new_app(module: str) -> Flask:
    """A guarded app with a new token. It serves ``static/page.html`` from beside `module` at ``/``,
    and the files that pages share under ``/shared``."""
    for suffix, kind in _TYPES.items():
        mimetypes.add_type(kind, suffix)
    app = Flask(module)
    app.config.update(MAX_CONTENT_LENGTH=guards.MAX_UPLOAD_BYTES, TOKEN=secrets.token_urlsafe(24))
    app.register_blueprint(
        Blueprint("shared", __name__, static_folder="static", static_url_path="/shared")
    )
    app.before_request(guards.refuse_strangers)
    app.before_request(guards.require_token)
    app.after_request(guards.restrict)
    for error in (HTTPException, TexloomError, OSError, pydantic.ValidationError):
        app.register_error_handler(error, _failure)

    @app.get("/")
    def page() -> Response:
        return guards.with_cookie(app.send_static_file("page.html"))

    return app


def _failure(error: Exception) -> tuple[Json | Response, int]:
    if isinstance(error, HTTPException):
        if request.path == "/":  # A person reads this one.
            return Response(error.description, mimetype="text/plain"), error.code or 500
        return {"error": error.description}, error.code or 500
    if isinstance(error, pydantic.ValidationError):
        first = error.errors()[0]
        return {"error": f"{'.'.join(map(str, first['loc'])) or 'request'}: {first['msg']}"}, 400
    return {"error": str(error)}, 500 if isinstance(error, OSError) else 400
