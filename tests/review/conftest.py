import shutil
import threading
from contextlib import contextmanager

import pytest
from browsers import ChromiumWindow, FirefoxWindow, started_firefox

from surefoot.review import Review
from surefoot.review.background import Background
from surefoot.review.server import start_server


@pytest.fixture
def review(table):
    return Review(table, seed=0)


@pytest.fixture
def project(fitted, tmp_path):
    """A copy of the run with its images, for tests that change them."""
    return shutil.copytree(fitted[1].root.parent, tmp_path / "project")


@contextmanager
def _serving(review, port=0, paused=False):
    background = Background(review, paused=paused)
    server, url = start_server(review, background, port)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    background.start()
    try:
        yield url
    finally:
        server.shutdown()
        background.stop(60)


@pytest.fixture
def serving():
    """A context in which a review is served, as the command does it. Gives the address."""
    return _serving


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    pytest.importorskip("websockets", reason="needs websockets")
    if (program := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        pytest.skip("needs Firefox on PATH (on Debian: apt-get install firefox-esr)")
    with started_firefox(program, str(tmp_path_factory.mktemp("firefox"))) as started:
        yield started


@pytest.fixture(params=["chromium", "firefox"])
def new_window(request):
    """Opens windows. The test fails if a script raises an error in one."""
    windows = []

    def open_window(url, width=1200, height=800):
        if request.param == "chromium":
            windows.append(ChromiumWindow(request.getfixturevalue("browser")))
        else:
            windows.append(FirefoxWindow(request.getfixturevalue("firefox")))
        windows[-1].resize(width, height)
        windows[-1].goto(url)
        return windows[-1]

    yield open_window
    for window in windows:
        window.close()
    errors = [error for window in windows for error in window.errors]
    for window in windows:
        window.errors.clear()
    assert not errors
