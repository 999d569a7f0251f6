"""The review page's server: on loopback only, behind a token, with only the listed images."""

import secrets
import socket
from importlib.resources import files
from typing import Any

from flask import Flask, Response, abort, render_template, request
from werkzeug.exceptions import Forbidden
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from surefoot.errors import InputError
from surefoot.io.images.decoding import UnreadableImage
from surefoot.io.store.runs import as_text
from surefoot.report import thumbnails
from surefoot.review.session import Review

HOST = "127.0.0.1"
SCREEN_SIDE, ZOOM_SIDE = 1600, 8000
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def start_server(review: Review, port: int = 0) -> tuple[BaseWSGIServer, str]:
    """A listening server, ready for `serve_forever`, and the page's address with its token."""
    # In the path rather than a cookie, which browsers would send to every other local port.
    token = secrets.token_urlsafe(24)
    refusal = Forbidden("Open the whole address that `surefoot review` printed when it started.")
    app = DispatcherMiddleware(refusal, {f"/{token}": _app(review)})
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(f"Cannot use port {port}: {error.strerror}. Try another.") from error
    with listener:
        server = make_server(
            HOST, port, app, threaded=True, request_handler=_Silent, fd=listener.fileno()
        )
        return server, f"http://{HOST}:{listener.getsockname()[1]}/{token}/"


class _Silent(WSGIRequestHandler):
    def log_request(self, *_: Any, **__: Any) -> None:
        """A log of requests would repeat the token."""


def _app(review: Review) -> Flask:
    app = Flask("surefoot.review")
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=2**16)

    def state(first: str | None = None) -> dict[str, Any]:
        return review.state(audit=request.args.get("mode") == "audit", first=first)

    @app.get("/")
    def page() -> str:
        return render_template("review.html", folder=as_text(review.folder.name))

    @app.get("/static/base.css")
    def shared_style() -> Response:
        return Response(
            (files("surefoot.report") / "static/base.css").read_bytes(), mimetype="text/css"
        )

    @app.get("/image")
    def image() -> Response:
        file = review.file(request.args["name"]) or abort(404)
        side = ZOOM_SIDE if "zoom" in request.args else SCREEN_SIDE
        try:
            return Response(thumbnails.jpeg(file, side), mimetype="image/jpeg")
        except UnreadableImage:
            abort(404)

    @app.get("/state")
    def current() -> dict[str, Any]:
        return state()

    @app.post("/answer")
    def answer() -> dict[str, Any]:
        match request.json:
            case {"name": str(name), "label": str() | None as label}:
                review.answer(name, label)
                return state()
        raise InputError("An answer needs an image's name and a label.")

    @app.post("/undo")
    def undo() -> dict[str, Any]:
        name = review.undo()
        return state(first=name) | {"undone": name}

    @app.post("/refit")
    def refit() -> dict[str, Any]:
        review.start_refit()
        return state()

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def refuse(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app
