"""A hub on this machine, which serves the tiny checkpoints and can then fall silent."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from surefoot.encode.checkpoint import DEFAULT_CHECKPOINT, DINOV2_CHECKPOINT

# As on Windows, sentencepiece opens no path with letters outside ASCII.
PROGRAM = """
import sys, sentencepiece
load = sentencepiece.SentencePieceProcessor.LoadFromFile
sentencepiece.SentencePieceProcessor.LoadFromFile = lambda s, path: load(s, ascii(path)[1:-1])
from surefoot.cli.app import main
try:
    main(sys.argv[1:])
finally:
    print("imported:", *{"torch", "transformers"}.intersection(sys.modules), file=sys.stderr)
"""


class Files(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        if self.server.silent:
            self.server.closing.wait(120)
            return b""
        repository, _, rest = self.path[1:].partition("/resolve/")
        folder = self.server.folders.get(repository)
        found = folder and (file := folder / rest.partition("/")[2]).is_file()
        content = file.read_bytes() if found else b""
        self.send_response(200 if found else 404)
        if not found:
            self.send_header("X-Error-Code", "EntryNotFound" if folder else "RepoNotFound")
        self.send_header("X-Repo-Commit", hashlib.sha1(repository.encode()).hexdigest())
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", len(content))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tiny_siglip, tiny_dino, tiny_clip):
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        server.folders = {
            DEFAULT_CHECKPOINT: tiny_siglip,
            DINOV2_CHECKPOINT: tiny_dino,
            "some/clip": tiny_clip,
        }
        server.requests, server.silent, server.closing = [], False, threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def run(hub, colours, empty_cache):
    def run(*arguments, home="José", code=0):
        kept = {k: v for k, v in os.environ.items() if not k.startswith("HF_")}
        address = f"http://127.0.0.1:{hub.server_port}"
        ours = {"HF_ENDPOINT": address, "HF_HOME": str(colours.parent / home), "no_proxy": "*"}
        done = subprocess.run(
            [sys.executable, "-c", PROGRAM, *arguments],
            env=kept | ours,
            cwd=colours,
            capture_output=True,
            text=True,
            timeout=100,
        )
        assert done.returncode == code, done.stderr
        return done

    return run


def test_after_a_download_nothing_asks_the_hub_or_imports_pytorch(hub, run):
    assert "Ready" in run("download").stdout
    hub.silent, hub.requests = True, []
    done = run("classify", "test", "--examples", "train", "--classes", "okapi", "--json")
    assert json.loads(done.stdout)["encoded"] > 0
    assert (hub.requests, done.stderr.splitlines()[-1]) == ([], "imported:")


def test_a_model_from_another_machine_is_made_ready_and_tuning_works_offline(hub, run):
    run("fit", "--examples", "train", "--model", "some/clip", "-o", "model", home="office")
    fetched = json.loads(run("download", "model", "--json").stdout)["checkpoints"]
    assert {each["name"] for each in fetched} == set(hub.folders)
    hub.silent, hub.requests = True, []
    run("predict", "model", "test")
    run("fit", "--examples", "train", "--method", "coop", "-o", "tuned")
    assert hub.requests == []


def test_an_unknown_checkpoint_is_named(run):
    assert "'no/such'" in run("download", "--model", "no/such", code=2).stderr
