"""A review's answers: a log of actions that only grows, and the state that they add up to."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from surefoot._utils.labels import match_label
from surefoot.errors import InputError
from surefoot.io.store.parts import reading

FORMAT_VERSION = 1

Action = dict[str, Any]
Labels = dict[str, str | None]  # by image, the oldest first; None is a skip


@dataclass(frozen=True)
class Prediction:
    """What the classifier said of an image before it had learned the answer.

    Attributes:
        run: The fingerprint of the run under review.
        learned: How many answers the classifier had learned.
        level: Its mean log-odds of being right.
        chance: The image's chance of being drawn, or None if it was chosen and not drawn.
        discarded: Whether it was taken for background, and not marked for checking.
    """

    label: str
    confidence: float
    run: str
    learned: int
    level: float
    chance: float | None
    discarded: bool = False


@dataclass
class Answers:
    """The state of a review.

    Attributes:
        named: The classes that stay even without an answer.
        predictions: The first made for each image. A later one may have learned an undone answer.
        renames: Each old and new class name, in order.
        foreign: The labels that were given to other images at these paths.
        unwritten: The images whose rows in the sheets are out of date.
    """

    named: list[str]
    labels: Labels = field(default_factory=dict)
    predictions: dict[str, Prediction | None] = field(default_factory=dict)
    renames: list[list[str]] = field(default_factory=list)
    foreign: Labels = field(default_factory=dict)
    unwritten: set[str] = field(default_factory=set)

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.named, *filter(None, self.labels.values())]))

    @property
    def labelled(self) -> dict[str, str]:
        """The answers that are not skips."""
        return {path: label for path, label in self.labels.items() if label is not None}

    def renamed(self, name: str, since: int = 0) -> str:
        """Today's name for a class, as it was called after `since` renames."""
        for old, new in self.renames[since:]:
            name = new if name == old else name
        return name

    def rename(self, old: str, new: str) -> None:
        self.renames.append([old, new])
        self.named = list(dict.fromkeys(new if name == old else name for name in self.named))
        self.labels |= {path: new for path, label in self.labels.items() if label == old}
        for path, prediction in self.predictions.items():
            if prediction and prediction.label == old:
                self.predictions[path] = replace(prediction, label=new)


class AnswerLog:
    """One JSON object a line. Callers hold the folder's lock.

    Args:
        classes: Those of the run under review.
        belongs: Whether a path and a content digest are those of an image under review.
    """

    def __init__(
        self, path: Path, classes: Sequence[str], belongs: Callable[[str, str], bool]
    ) -> None:
        self.path, self._classes, self._belongs = path, classes, belongs
        self.actions: list[Action] = []
        self.answers = Answers(list(classes))
        self._undoable: list[int] = []
        self._undone: set[int] = set()
        self._bytes_read = 0

    @property
    def last(self) -> Action | None:
        """The action that an undo would take back."""
        return self.actions[self._undoable[-1]] if self._undoable else None

    def append(self, action: Action) -> None:
        """Put an action on disk, and only then into `answers`."""
        line = json.dumps({"format_version": FORMAT_VERSION} | action).encode() + b"\n"
        with self.path.open("ab", buffering=0) as file:
            file.truncate(self._bytes_read)  # what a killed writer left of a line
            try:
                if file.write(line) != len(line):
                    raise OSError(f"The disk of {self.path} is full.")
                os.fsync(file.fileno())
            except OSError:
                file.truncate(self._bytes_read)
                raise
        self.read()

    def read(self) -> None:
        """Take in the lines that are new, whoever wrote them."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file, reading(self.path):
            file.seek(self._bytes_read)
            lines = [line for line in file if line.endswith(b"\n")]
            fresh = [json.loads(line) for line in lines]
            if any(action["format_version"] > FORMAT_VERSION for action in fresh):
                raise InputError(f"{self.path} comes from a newer Surefoot. Upgrade to read it.")
            self._bytes_read += sum(map(len, lines))
            self._take_in(fresh)

    def _take_in(self, fresh: list[Action]) -> None:
        start = len(self.actions)
        self.actions += fresh
        for index, action in enumerate(fresh, start):
            if action["action"] == "undo":
                self._undone.add(self._undoable.pop())
            elif action.get("words"):
                self._undoable.append(index)
        if any(action["action"] == "undo" for action in fresh):
            self.answers, start = Answers(list(self._classes)), 0
        for index, action in enumerate(self.actions[start:], start):
            self._apply(action, undone=index in self._undone)

    def _apply(self, action: Action, *, undone: bool) -> None:
        answers = self.answers
        match action["action"]:
            case "answer":
                self._apply_answers(action["images"], undone=undone)
                for path in () if undone else action["forgotten"]:
                    answers.labels.pop(path, None)
                    answers.foreign.pop(path, None)
            case "classes" if not undone:
                answers.named = list(dict.fromkeys([*answers.named, *action["names"]]))
            case "rename" if not undone:
                answers.rename(action["old"], action["new"])
            case "unwritten":
                answers.unwritten = set(action["paths"])

    def _apply_answers(self, images: Iterable[Action], *, undone: bool) -> None:
        answers = self.answers
        for image in images:
            path, label, made = image["path"], image["label"], image["prediction"]
            ours = self._belongs(path, image["digest"])
            if ours:
                answers.predictions.setdefault(path, made and _read_prediction(made))
            if not undone:
                if label is not None and label not in answers.named:
                    label = match_label(label, answers.named) or label  # a later run's spelling
                labels = answers.labels if ours else answers.foreign
                labels.pop(path, None)
                labels[path] = label


def answer_record(path: str, digest: str, label: str | None, made: Prediction | None) -> Action:
    """One of the `images` of an action "answer"."""
    prediction = made and {
        "label": made.label,
        "confidence": made.confidence,
        "run": made.run,
        "learned": made.learned,
        "level": made.level,
        "chance": made.chance,
        "discarded": made.discarded,
    }
    return {"path": path, "digest": digest, "label": label, "prediction": prediction}


def _read_prediction(stored: Action) -> Prediction:
    return Prediction(
        label=stored["label"],
        confidence=stored["confidence"],
        run=stored["run"],
        learned=stored["learned"],
        level=stored["level"],
        chance=stored["chance"],
        discarded=stored["discarded"],
    )
