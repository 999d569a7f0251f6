import json
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
import tiny_models

from surefoot.cli.app import main

pytest_plugins = ["browsing"]

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_configure():
    # The workers inherit this. With more, their threads would spin while waiting for each other.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # A shell starts a background job with Ctrl-C ignored, which commands under test would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return SHARED_DATA


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code in (0, 1), self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run the command in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """Tests never touch the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUREFOOT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A cache for one test alone."""
    monkeypatch.setenv("SUREFOOT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    """The folder of a small SigLIP checkpoint with random weights."""
    return tiny_models.write_siglip(tmp_path_factory.mktemp("siglip"))


@pytest.fixture(scope="session")
def tiny_clip(tmp_path_factory):
    """The folder of a small CLIP checkpoint with random weights."""
    return tiny_models.write_clip(tmp_path_factory.mktemp("clip"))


@pytest.fixture(scope="session")
def tiny_dino(tmp_path_factory):
    """The folder of a small DINOv2 checkpoint with random weights."""
    return tiny_models.write_dino(tmp_path_factory.mktemp("dino"))


@pytest.fixture
def offline(tiny_dino, monkeypatch):
    """Fits in this process use the tiny DINOv2 in place of the hub's."""
    monkeypatch.setattr("surefoot.encode.checkpoint.DINOV2_CHECKPOINT", str(tiny_dino))


@pytest.fixture
def colours(tmp_path):
    """A data set of noisy red, green and blue pictures: 4 a class in train/, 10 in test/."""
    return tiny_models.write_colours(tmp_path / "colours")
