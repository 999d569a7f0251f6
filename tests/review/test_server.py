import io
import json
import mimetypes
import time
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pytest
from PIL import Image

from surefoot import InputError
from surefoot.review import Review


@pytest.fixture
def url(review, serving):
    with serving(review) as url:
        yield url


def fetch(url, body=None, **headers):
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=60)) as connection:
        sent = {"Content-Type": "application/json"} | headers
        method, path = "POST" if body else "GET", f"{parts.path}?{parts.query}"
        connection.request(method, path, body and json.dumps(body), sent)
        response = connection.getresponse()
        response.content = response.read()
        return response


def status_when(url, holds):
    deadline = time.monotonic() + 60
    while not holds(status := json.loads(fetch(f"{url}state").content)["status"]):
        assert time.monotonic() < deadline, status
        time.sleep(0.05)
    return status


def test_it_listens_on_loopback_and_needs_its_token(review, url, fitted):
    assert urlsplit(url).hostname == "127.0.0.1"
    name, bare = fitted[1].paths[0], url.removesuffix(urlsplit(url).path)
    for route in (
        "",
        "state",
        "static/main.js",
        f"image?name={quote(name)}",
        "file/predictions.csv",
    ):
        assert fetch(url + route).status == 200
        assert {fetch(f"{start}/{route}").status for start in (bare, url[:-2])} == {403}
    assert fetch(f"{bare}/state", {"do": "answer", "labels": {name: "fox"}}).status == 403
    assert fetch(f"{url}state", Host="other.invalid").status == 400
    assert not review.answers


def test_only_listed_files_are_served_or_labelled(url, fitted):
    root, listed = fitted[1].root, fitted[1].paths[0]
    assert Image.open(io.BytesIO(fetch(f"{url}image?name={quote(listed)}").content)).size == (
        48,
        40,
    )
    assert (root / "../examples/0.png").exists()
    for name in ("../examples/0.png", str(root.parent / "examples" / "0.png"), "<b>broken.jpg"):
        assert fetch(f"{url}image?name={quote(name)}").status == 404
        assert fetch(f"{url}state", {"do": "answer", "labels": {name: "fox"}}).status == 400
    assert fetch(f"{url}file/settings.json").status == 404


@pytest.mark.parametrize("body", [["fox"], {"do": "answer", "labels": {"a": 1}}, {"do": "rename"}])
def test_a_malformed_action_is_refused(url, body):
    assert fetch(f"{url}state", body).status == 400


def test_scripts_keep_their_type_whatever_the_registry_says(url, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    assert fetch(f"{url}static/main.js").getheader("Content-Type").startswith("text/javascript")


def test_a_port_in_use_is_named(review, url, serving):
    port = urlsplit(url).port
    with pytest.raises(InputError, match=f"port {port}"), serving(review, port):
        pass


def test_an_audit_holds_refits_back_until_one_is_asked_for(review, url, truth):
    for item in json.loads(fetch(f"{url}state?view=ask&audit").content)["items"]:
        assert (item["drawn"], item["likely"]) == (True, [])
        fetch(f"{url}state", {"do": "answer", "labels": {item["name"]: truth(item["name"])}})
    time.sleep(0.5)
    assert status_when(url, bool)["behind"] == "The table is 8 answers behind."
    fetch(f"{url}state", {"do": "refit"})
    status_when(url, lambda status: not status["behind"])
    assert (
        fetch(f"{url}file/predictions.csv").content
        == (review.folder / "predictions.csv").read_bytes()
    )
    assert b"<title>Surefoot" in fetch(f"{url}file/report.html").content


def test_a_failed_refit_says_why_and_loses_nothing(fitted, tmp_path, serving):
    origin = fitted[1].origin | {"method": "no-such-method"}
    replace(fitted[1], origin=origin).save(tmp_path / "predictions.csv")
    review = Review(tmp_path / "predictions.csv")
    review.answer(review.next(1)[0], "fox")
    with serving(review) as url:
        status = status_when(url, lambda status: status["notes"])
    assert "no-such-method" in status["notes"][0]
    assert status["saved"] == "1 answer saved"
