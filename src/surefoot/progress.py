"""Progress of long jobs: silent in the library, drawn by whoever installs a listener."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[int], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def silent(description: str, total: int | None) -> Iterator[Advance]:
    """The listener that draws nothing."""
    yield lambda steps: None


_listener: ContextVar[Listener] = ContextVar("progress_listener", default=silent)


def task(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Announce a job of `total` steps. The context gives a function that counts steps done."""
    return _listener.get()(description, total)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the jobs that start inside this context to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
