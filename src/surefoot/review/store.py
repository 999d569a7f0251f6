"""A review's folder: the log and the sheets, kept in step for every thread and process."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from surefoot._utils.labels import some
from surefoot.errors import InputError
from surefoot.report.words import count
from surefoot.review.answers import Action, AnswerLog, Answers, Labels, Prediction, answer_record
from surefoot.review.sheets import Sheets
from surefoot.review.source import Source

LOG = "answers.jsonl"


class Store:
    """The log is the truth. An answer is saved once it is there, whatever becomes of the sheets.

    Attributes:
        notes: What their owner should know of the sheets, by subject.
    """

    def __init__(self, folder: Path, source: Source) -> None:
        self.folder, self._source = folder, source
        self.log = AnswerLog(folder / LOG, source.classes, source.holds)
        self.sheets = Sheets(folder, source)
        self.notes: dict[str, str] = {}
        self._threads = threading.RLock()
        self._processes = FileLock(folder / ".answers-lock", thread_local=False)
        self._recent: set[str] = set()

    @contextmanager
    def current(self) -> Iterator[Answers]:
        """The answers, with those of other processes and any edits. Nobody else changes them."""
        with self._threads, self._processes:
            if self._processes.lock_counter == 1:
                self.log.read()
                self._take_in_edits()
            yield self.log.answers

    def open(self, audited: Callable[[Labels], Mapping[str, Prediction]]) -> None:
        """Take in the sheets, or refuse them. Without a log, `audited` gives their predictions."""
        with self._threads, self._processes:
            self.log.read()
            if not self.log.actions:
                labels, _ = self.sheets.edits(self.log.answers, ())
                self.log.append(self.answer_action(labels, (), audited(labels) if labels else {}))
            self._take_in_edits()
            if "unreadable" in self.notes:
                raise InputError(self.notes["unreadable"])
            outdated = self.sheets.outdated(self.log.answers)
            if self.write_sheets() and outdated:
                self.log.append(self.answer_action({}, forgotten=outdated))
                self.notes["outdated"] = (
                    f"Other photos now lie at the paths of {count(len(outdated), 'answer')}: "
                    f"{some(outdated)}. Those answers are not used. labels.csv keeps them "
                    "under earlier_label."
                )

    def record(self, action: Action, words: str | None = None) -> None:
        """Save an action. With `words` to name it by, it can be undone."""
        with self.current() as answers:
            before = dict(answers.labels)
            self.log.append(action | {"words": words})
            answers = self.log.answers
            changed = {name for name, _ in before.items() ^ answers.labels.items()}
            self._recent |= changed
            # Trying a file that Excel holds takes most of a second.
            held = answers.unwritten or "unreadable" in self.notes
            if changed and (held or not self.write_sheets()):
                self._mark_unwritten(answers.unwritten | changed)
            self.notes.pop("edited", None)

    def write_sheets(self) -> bool:
        """Bring the sheets up to date. False if that cannot be done now."""
        with self.current() as answers:
            if "unreadable" in self.notes:
                return False
            try:
                self.sheets.write(answers)
            except (InputError, OSError) as error:
                self.notes["unwritten"] = f"{error} Your answers are safe, and it will catch up."
                return False
            self.notes.pop("unwritten", None)
            self._mark_unwritten(set())
            return True

    def answer_action(
        self,
        labels: Labels,
        forgotten: Sequence[str] = (),
        predictions: Mapping[str, Prediction | None] | None = None,
    ) -> Action:
        """The action that gives images these labels, and takes others' answers away."""
        images = [
            answer_record(name, digest, labels[name], (predictions or {}).get(name))
            for name, digest in zip(labels, self._source.digests(labels), strict=True)
        ]
        return {"action": "answer", "images": images, "forgotten": list(forgotten)}

    def _take_in_edits(self) -> None:
        if not (self.sheets.labels.changed or self.sheets.skips.changed):
            return
        try:
            changed, removed = self.sheets.edits(self.log.answers, self._recent)
        except (InputError, OSError) as error:
            self.notes["unreadable"] = str(error)
            return
        self.notes.pop("unreadable", None)
        if changed or removed:
            words = f"the edits to the tables ({len(changed):,} changed, {len(removed):,} removed)"
            self.log.append(self.answer_action(changed, removed) | {"words": words})
            self.notes["edited"] = f"Took in {words}. Undo takes them back."
        # A spreadsheet has saved an older copy over the newest answers.
        if lost := self.log.answers.labelled.keys() - self.sheets.labels.rows.keys():
            self._mark_unwritten(self.log.answers.unwritten | lost)
            self.write_sheets()

    def _mark_unwritten(self, names: set[str]) -> None:
        if names != self.log.answers.unwritten:
            self.log.append({"action": "unwritten", "paths": sorted(names)})
