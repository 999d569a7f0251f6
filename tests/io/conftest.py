import os
from pathlib import Path

import pytest

from surefoot.io.store import atomic


@pytest.fixture
def hold_open(monkeypatch):
    """As on Windows, a file that is open or mapped can be read, but not moved or replaced."""
    held = set()

    def refusing(move):
        def moved(source, target):
            if held & {Path(source), Path(target)}:
                raise PermissionError(13, "Access is denied")
            return move(source, target)

        return moved

    monkeypatch.setattr(atomic, "RETRY_SECONDS", (0,))
    for name in ("replace", "rename"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    return held.add
