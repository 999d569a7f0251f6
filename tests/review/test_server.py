import io
import json
import threading
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pytest
from PIL import Image

from surefoot import InputError
from surefoot.review import Review, start_server


@pytest.fixture
def served(table):
    with closing(Review(table)) as review:
        server, url = start_server(review)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield review, server, urlsplit(url).path
        server.shutdown()


def fetch(server, path, body=None, **headers):
    with closing(HTTPConnection(*server.socket.getsockname())) as connection:
        sent = {"Content-Type": "application/json"} | headers
        connection.request("POST" if body else "GET", path, body and json.dumps(body), sent)
        response = connection.getresponse()
        return response.status, response.read()


def test_it_listens_on_loopback_and_needs_its_token(served, fitted):
    review, server, token = served
    assert server.socket.getsockname()[0] == "127.0.0.1"
    name = fitted[1].paths[0]
    for route in ("", "state", "static/review.js", f"image?name={quote(name)}"):
        assert fetch(server, token + route)[0] == 200
        assert {fetch(server, start + route)[0] for start in ("/", token[:-2] + "/")} == {403}
    assert fetch(server, "/answer", {"name": name, "label": "fox"})[0] == 403
    assert fetch(server, token + "state", Host="other.invalid")[0] == 400
    assert review.state()["labelled"] == 0


def test_only_listed_images_are_served_or_labelled(served, fitted):
    _, server, token = served
    root, listed = fitted[1].root, fitted[1].paths[0]
    assert Image.open(io.BytesIO(fetch(server, f"{token}image?name={quote(listed)}")[1])).size == (
        48,
        40,
    )
    assert (root / "../examples/0.png").exists()
    for name in ("../examples/0.png", str(root.parent / "examples" / "0.png"), "<b>broken.jpg"):
        assert fetch(server, f"{token}image?name={quote(name)}")[0] == 404
        assert fetch(server, f"{token}answer", {"name": name, "label": "fox"})[0] == 400


@pytest.mark.parametrize("body", [["fox"], {"name": 1, "label": "fox"}, {"label": "fox"}])
def test_a_malformed_answer_is_refused(served, body):
    _, server, token = served
    assert fetch(server, token + "answer", body)[0] == 400


def test_a_port_in_use_is_named(served):
    review, server, _ = served
    port = server.socket.getsockname()[1]
    with pytest.raises(InputError, match=f"port {port}"):
        start_server(review, port)
