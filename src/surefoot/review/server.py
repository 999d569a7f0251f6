"""The review page's server: on loopback only, behind a token, with only the listed images."""

import io
import secrets
import socket
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, render_template, request, send_file
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from surefoot.classifier.names import parse_names
from surefoot.errors import InputError
from surefoot.io.images.decoding import UnreadableImage
from surefoot.io.paths import as_text
from surefoot.report import thumbnails
from surefoot.review import views
from surefoot.review.background import Background
from surefoot.review.session import Review

HOST = "127.0.0.1"
SIDES = {"small": 400, "screen": 1600, "zoom": 8000}
MAX_TILES = 200
# Stated, since the Windows registry may call a script plain text, which browsers do not run.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def start_server(
    review: Review, background: Background, port: int = 0
) -> tuple[BaseWSGIServer, str]:
    """A listening server, ready for `serve_forever`, and the page's address with its token."""
    # In the path rather than a cookie, which browsers would send to every other local port.
    token = secrets.token_urlsafe(24)
    expired = (files("surefoot.review") / "templates/expired.html").read_bytes()
    refusal = Response(expired, 403, mimetype="text/html")
    app = DispatcherMiddleware(refusal, {f"/{token}": _app(review, background)})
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


def _app(review: Review, background: Background) -> Flask:
    app = Flask("surefoot.review", static_folder=None)
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=2**20)
    static = {file.name: file for file in (files("surefoot.review") / "static").iterdir()}
    static["base.css"] = files("surefoot.report") / "static/base.css"

    @app.get("/")
    def page() -> str:
        return render_template("review.html", name=as_text(review.source.listing.root.name))

    @app.get("/static/<name>")
    def asset(name: str) -> Response:
        file = static.get(name) or abort(404)
        return Response(file.read_bytes(), mimetype=MEDIA_TYPES[Path(name).suffix])

    @app.get("/image")
    def image() -> Response:
        name, side = request.args["name"], SIDES.get(request.args.get("size", "screen"))
        if name not in review.source.rows or side is None:
            abort(404)
        try:
            content = thumbnails.jpeg(
                review.source.file(name), side, request.args.get("time", 0.0, float)
            )
        except UnreadableImage:
            abort(404)
        return Response(
            content, headers={"Cache-Control": "private, max-age=3600"}, mimetype="image/jpeg"
        )

    @app.get("/file/<name>")
    def result(name: str) -> Response:
        """Read whole, since Windows could not replace a file that is being sent."""
        file = review.learner.files().get(name) or abort(404)
        if name == "report.html":
            return Response(file.read_bytes(), headers={"Content-Security-Policy": REPORT_POLICY})
        return _download(file)

    @app.get("/export/<format>")
    def export(format: str) -> Response:
        from surefoot.traps.export import export_as

        if format not in views.EXPORTS or review.learner.table is None:
            abort(404)
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch) / views.EXPORTS[format]
            export_as(review.learner.table, format, output, images=review.source.listing.root)
            return _download(output)

    @app.route("/state", methods=["GET", "POST"])
    def state() -> views.Json:
        """Carry out any action, and give what the page then shows."""
        given = request.args
        if given.get("view") == "ask":
            background.paused = "audit" in given
        with review.store.current():
            reply = _act(review, background, request.json) if request.method == "POST" else {}
            group, count = given.get("group", ""), min(given.get("count", 0, int), MAX_TILES)
            match given.get("view"):
                case "ask":
                    reply |= views.questions(review, audit="audit" in given)
                case "grid":
                    reply |= views.grid(review, group, count)
                case "answers":
                    reply |= views.history(review, group, given.get("start", 0, int), count)
            return reply | {"status": views.status(review, background)}

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def refuse(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @app.after_request
    def protect(response: Response) -> Response:
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return app


def _act(review: Review, background: Background, action: Any) -> views.Json:
    match action:
        case {"do": "answer" | "confirm" as verb, "labels": dict(labels)} if _are_labels(labels):
            _refuse_answered(review, labels)
            review.answer_all(labels, asked=verb == "answer")
        case {"do": "change", "labels": dict(labels)} if _are_labels(labels):
            review.answer_all(labels, asked=False)
        case {"do": "forget", "names": list(names)}:
            review.forget(*map(str, names))
        case {"do": "undo"}:
            last = review.store.log.last
            return {"undone": review.undo(), "again": last and views.again(review, last)}
        case {"do": "classes", "names": str(names)}:
            review.add_classes(_typed_names(names))
        case {"do": "rename", "old": str(old), "new": str(new)}:
            review.rename(old, new)
        case {"do": "refit"}:
            background.ask()
        case _:
            raise InputError("The page sent something that this Surefoot does not understand.")
    return {}


def _typed_names(text: str) -> tuple[str, ...]:
    """With a line break, the text cannot be taken for the name of a file to read."""
    return parse_names(f"{text}\n,")


def _are_labels(labels: dict[str, Any]) -> bool:
    return bool(labels) and all(isinstance(label, str | None) for label in labels.values())


def _refuse_answered(review: Review, labels: dict[str, str | None]) -> None:
    """The page believes that these are open. Another tab may have been quicker."""
    answers = review.answers
    for name, label in labels.items():
        if answers.get(name) not in (None, label):
            raise InputError(
                f"{name} was answered “{answers[name]}” meanwhile, in another tab. "
                "That stands; you can change it under Answers."
            )


def _download(file: Path) -> Response:
    content = io.BytesIO(file.read_bytes())
    return send_file(content, "application/octet-stream", True, as_text(file.name))
