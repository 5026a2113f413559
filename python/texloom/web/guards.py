"""Keeping the server to its own page.

Other computers cannot reach loopback, but other sites can, through the user's browser: by sending
it requests, or by pointing a name of theirs at 127.0.0.1. Other accounts on this computer can
reach it too, so every request needs the token that the server printed.
"""

import re
import secrets

from flask import Response, abort, current_app, request

MAX_UPLOAD_BYTES = 100_000_000
MAX_JSON_BYTES = 1_000_000

# Any port, so that the page works through an SSH tunnel.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def refuse_strangers() -> None:
    host = request.headers.get("Host", "")
    if not _OWN_HOST.fullmatch(host):
        abort(403, "this server answers only as 127.0.0.1 or localhost")
    own_origin = request.headers.get("Origin") in (None, f"http://{host}")
    if not own_origin or request.headers.get("Sec-Fetch-Site") not in (None, "same-origin", "none"):
        abort(403, "requests from other sites are refused; type the address into the browser")
    # No browser, however old, lets another site set a header of its own choosing.
    if request.method not in ("GET", "HEAD") and "X-Texloom" not in request.headers:
        abort(403, "this request needs the header X-Texloom")


def require_token() -> None:
    """The address carries the token, and the page's own requests carry it in a cookie."""
    token = current_app.config["TOKEN"].encode()
    offered = (request.args.get("token", ""), request.cookies.get(_cookie_name(), ""))
    if not any(secrets.compare_digest(given.encode(), token) for given in offered):
        abort(403, "Open the whole address that texloom printed, with its token.")


def with_cookie(response: Response) -> Response:
    token = current_app.config["TOKEN"]
    response.set_cookie(_cookie_name(), token, httponly=True, samesite="Strict")
    return response


def restrict(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _cookie_name() -> str:
    """A browser keeps one set of cookies for all of a host's ports."""
    return f"texloom-{request.host.rpartition(':')[2]}"
