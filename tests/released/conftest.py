import json
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def expected(unpacked):
    """What the release itself made of its files."""
    return json.loads((unpacked / "expected.json").read_text("utf-8"))


@pytest.fixture
def project(unpacked, monkeypatch):
    """Work in the released project, offline, with its tiny checkpoints as the hub's cache."""
    monkeypatch.chdir(unpacked)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(unpacked / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return unpacked
