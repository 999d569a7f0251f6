"""One review: its answers on disk, what to show next, and its refits."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from surefoot import progress
from surefoot.classifier.names import merge_names
from surefoot.errors import InputError
from surefoot.io.images.examples import tidy_cell
from surefoot.io.store.runs import Run, as_text, check_images, read_run, sidecar_path
from surefoot.report import words
from surefoot.review.order import Order
from surefoot.review.refit import TABLE, prepare_class, refit, run_examples
from surefoot.review.sheet import Rows, Sheet

AHEAD = 24  # images that the page knows of, so that it never waits for the disk
CHOICES = 10  # one for each number key
LONGEST_NAME = 100


class Review:
    """The review of the run that wrote `table`, kept in a folder beside it, for one process.

    Images go by their names in the table. Methods may be called from any thread.
    """

    def __init__(self, table: Path, images: Path | None = None) -> None:
        self._base = read_run(table, images)
        check_images(self._base)
        self.folder = table.with_name(f"{table.stem}-review").resolve()
        self._claim_folder()
        self.labels = Sheet(self.folder / "labels.csv", ["label"])
        self._skips = Sheet(self.folder / "skipped.csv")
        root = str(self._base.root.resolve())
        self._files = {
            name: os.path.normpath(os.path.join(root, name))  # noqa: PTH118 (5× as fast)
            for name in self._base.paths
        }
        self._names = {file: name for name, file in self._files.items()}
        if images is not None:
            self._follow_images(read_run(table).root.name)
        # No table could name these, so no answer about them could be kept.
        self._unnameable = [name for name in self._files if as_text(name) != name]
        examples = run_examples(self._base).items()
        self._examples = {file: row for file, row in examples if file in self._names}
        self._spellings = {tidy_cell(name): name for name in self._base.scores.classes}
        self._history = [(self.labels, file) for file in self._answers()]
        self._lock, self._working = threading.RLock(), threading.Lock()
        self._refit: dict[str, Any] = {"running": False, "message": ""}
        self._show(self._latest_run())

    def close(self) -> None:
        """Let another process have the folder."""
        self._folder_lock.release()

    def file(self, name: str) -> str | None:
        """Where a listed image lies. None for any other name."""
        return self._files.get(name)

    def answer(self, name: str, label: str | None) -> None:
        """Record an image's class, which may be a new one, or with None that it is skipped."""
        if name not in self._files:
            raise InputError(f"{name} is not one of this run's images.")
        with self._lock:
            sheet, cells = (self._skips, {}) if label is None else (self.labels, {"label": label})
            if label is not None and label not in (classes := self._classes()):
                if len(label) > LONGEST_NAME:
                    raise InputError(f"A class name has at most {LONGEST_NAME} characters.")
                merge_names(classes, (label,))
                self._in_background(partial(prepare_class, self._base, label))
            sheet.put(self._files[name], **cells)
            step = (sheet, self._files[name])
            self._history = [*(earlier for earlier in self._history if earlier != step), step]

    def undo(self) -> str | None:
        """Take back the newest answer, and name its image."""
        with self._lock:
            if not self._history:
                return None
            sheet, file = self._history[-1]
            sheet.remove(file)
            self._history.pop()
            return self._names[file]

    def start_refit(self) -> None:
        """Refit in the background. `state` tells how it goes."""
        with self._lock:
            if not (answers := self._answers()):
                raise InputError("There is nothing new to learn from. Label a few images first.")
            if not self._refit["running"]:
                self._refit = {"running": True, "message": "Refitting"}
                self._in_background(partial(self._run_refit, answers))

    def state(self, *, audit: bool = False, first: str | None = None) -> dict[str, Any]:
        """All that the page shows. Outside an audit, the image `first` leads the queue."""
        with self._lock:
            order, classes, labelled = self._order, self._classes(), self._answers()
            answers = self._by_row(labelled)
            if audit:
                rows = order.to_audit(answers)
            else:
                examples = self._by_row(self._examples)
                again = [self._rows[first]] if first in self._rows else []
                rows = chain(again, order.to_label({*answers, *examples, *again}))
            audited, measured = order.audited(answers)
            accuracy = measured.bounds() if audit and measured else order.run.estimated_accuracy
            return {
                "queue": [self._item(row, classes, blind=audit) for row in islice(rows, AHEAD)],
                "classes": classes,
                "labelled": len(labelled),
                "can_undo": bool(self._history),
                "audited": audited,
                "audit_size": len(order.audit_rows),
                "accuracy": accuracy
                | {
                    "text": words.share(accuracy["value"]),
                    "span": words.span(accuracy["low"], accuracy["high"]),
                },
                "refit": self._refit,
            }

    def _claim_folder(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._folder_lock = FileLock(self.folder / ".lock", thread_local=False)
        try:
            self._folder_lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another review is using {self.folder}. Use its page, or stop it first."
            ) from None

    def _follow_images(self, old_folder: str) -> None:
        for sheet in (self.labels, self._skips):
            moves = {}
            for file in sheet.rows.keys() - self._names.keys():
                for parent in Path(file).parents:
                    name = Path(file).relative_to(parent).as_posix()
                    if parent.name == old_folder and name in self._files:
                        moves[file] = self._files[name]
            sheet.rename(moves)

    def _latest_run(self) -> Run:
        if sidecar_path(self.folder / TABLE).exists():
            run = read_run(self.folder / TABLE, self._base.root)
            if run.settings.get("refit_of") == self._base.fingerprint:
                return run
        return self._base

    def _show(self, run: Run) -> None:
        order, rows = Order(run), {name: row for row, name in enumerate(run.paths)}
        with self._lock:
            self._order, self._rows = order, rows

    def _answers(self) -> Rows:
        """Rows about other images, from an earlier run, stay in the file and are not used."""
        return {
            file: row | {"label": self._spellings.get(label, label)}
            for file, row in self.labels.rows.items()
            if file in self._names and (label := tidy_cell(row["label"]))
        }

    def _by_row(self, labelled: Rows) -> dict[int, str | None]:
        named: dict[str | None, str | None] = dict.fromkeys(self._unnameable)
        named |= dict.fromkeys(map(self._names.get, self._skips.rows))
        named |= {self._names[file]: row["label"] for file, row in labelled.items()}
        return {self._rows[name]: label for name, label in named.items() if name in self._rows}

    def _classes(self) -> tuple[str, ...]:
        """New names come last, so that the others keep their keys."""
        answered = (row["label"] for row in self._answers().values())
        return tuple(dict.fromkeys(chain(self._base.scores.classes, answered)))

    def _item(self, row: int, classes: tuple[str, ...], *, blind: bool) -> dict[str, Any]:
        run = self._order.run
        probabilities = run.scores[row].probabilities[0]
        columns = np.argsort(-probabilities, kind="stable")[:CHOICES].tolist()
        likely = {run.scores.classes[column]: float(probabilities[column]) for column in columns}
        # A person who sees the guess tends to agree with it, so an audit hides it.
        choices = classes if len(classes) <= CHOICES else sorted(likely) if blind else likely
        return {
            "name": run.paths[row],
            "guess": None if blind else next(iter(likely)),
            "choices": [
                {"label": name, "chance": "" if blind else words.share(likely.get(name))}
                for name in choices
            ],
        }

    def _in_background(self, job: Callable[[], None]) -> None:
        """Jobs run one at a time, and Ctrl-C waits for none of them."""

        def run() -> None:
            with self._working:
                job()

        threading.Thread(target=run, daemon=True).start()

    def _run_refit(self, answers: Rows) -> None:
        start = time.monotonic()
        try:
            with progress.listening(self._stage):
                notes = refit(self._base, list(self._files.values()), answers, self.folder)
            self._show(self._latest_run())
            done = f"Refitted on {words.count(len(answers), 'answer')}"
            where = f"The new {TABLE} and report.html are in {self.folder.name}."
            message = " ".join([f"{done} in {time.monotonic() - start:.1f} s.", where, *notes])
            self._refit = {"running": False, "message": message}
        except Exception as error:  # the page is the only place where its owner is looking
            message = f"The refit failed, and your answers are safe. {error}"
            self._refit = {"running": False, "message": message, "failed": True}

    @contextmanager
    def _stage(self, description: str, total: int | None) -> Iterator[progress.Advance]:
        done = 0

        def advance(steps: int) -> None:
            nonlocal done
            done += steps
            message = f"{description}: {done:,}" + (f" of {total:,}" if total else "")
            self._refit = {"running": True, "message": message}

        yield advance
        self._refit = {"running": True, "message": "Refitting"}
