"""What happens by itself while the page is open: encoding a bare folder, and refits."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from surefoot import progress
from surefoot.review.learner import REFIT_EVERY
from surefoot.review.session import Review

FIRST_IMAGES = 64  # enough to choose the first questions from
MAX_SAMPLE = 3000  # a refit reads no more while the rest is being encoded
IDLE_SECONDS = 8  # after which a single answer is worth a refit
TICK_SECONDS = 0.2


class Background:
    """Two threads, which Ctrl-C does not wait for.

    Attributes:
        paused: Whether refits wait to be asked for, as they do during an audit.
        encoded: The images that are ready, while a bare folder is being encoded.
        activity: What the refit is doing, if one is running.
        failure: Why the last refit or the encoding failed.
    """

    def __init__(self, review: Review, *, paused: bool = False) -> None:
        self._review, self._learner, self.paused = review, review.learner, paused
        self.encoded: list[str] | None = None if review.learner.published else []
        self.activity = self.failure = ""
        self._asked = False
        self._failed_at = -REFIT_EVERY
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=job, daemon=True) for job in (self._encode, self._run)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def ask(self) -> None:
        """Refit now."""
        self._asked, self.activity = True, self.activity or "Refitting"

    def stop(self, seconds: float | None = None) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(seconds)

    def _encode(self) -> None:
        if self.encoded is None:
            return
        try:
            with closing(self._learner.encode()) as batches:
                for names in batches:
                    self.encoded += names
                    if self._stopping.is_set():
                        return
        except Exception as error:
            self.failure = f"The images could not be encoded. {error}"
        self.encoded = None

    def _run(self) -> None:
        log, actions, since = self._review.store.log, 0, time.monotonic()
        while not self._stopping.wait(TICK_SECONDS):
            if len(log.actions) != actions:
                actions, since = len(log.actions), time.monotonic()
            idle = time.monotonic() - since > IDLE_SECONDS
            sample = None if self.encoded is None else self.encoded[:MAX_SAMPLE]
            try:
                if idle and self._review.store.notes.keys() & {"unwritten", "unreadable"}:
                    self._review.store.write_sheets()
                    since = time.monotonic()
                if self._is_due(sample, idle=idle):
                    self._asked, self.activity = False, "Refitting"
                    with progress.listening(self._stage):
                        self._learner.refit(sample)
                    self.failure = ""
            except Exception as error:  # the page is the only place where its owner is looking
                self.failure = f"The refit failed, and your answers are safe. {error}"
                self._failed_at = actions
            self.activity = "Refitting" if self._asked else ""

    def _is_due(self, sample: list[str] | None, *, idle: bool) -> bool:
        learner, fit = self._learner, self._learner.fit
        if sample is not None and len(sample) < FIRST_IMAGES:
            return False
        if self._asked:
            return True
        if not learner.can_refit() or len(self._review.store.log.actions) == self._failed_at:
            return False
        if fit is None or (sample is None and learner.published is None):
            return True
        grown = sample is not None and len(sample) >= 2 * len(fit.questions.rows)
        return not self.paused and (grown or learner.lag(fit) >= (1 if idle else REFIT_EVERY))

    @contextmanager
    def _stage(self, description: str, total: int | None) -> Iterator[progress.Advance]:
        done = 0

        def advance(steps: int) -> None:
            nonlocal done
            done += steps
            self.activity = f"{description}: {done:,}" + (f" of {total:,}" if total else "")

        yield advance
        self.activity = "Refitting"
