"""The labelling loop: ask, learn from the answers, and measure by them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from surefoot._utils.labels import match_label, match_labels, tidy
from surefoot.classifier import Predictions
from surefoot.classifier.names import Names, merge_names, parse_names
from surefoot.errors import InputError
from surefoot.estimate import Estimate
from surefoot.io.paths import as_text, match_paths
from surefoot.report.words import count
from surefoot.review import released
from surefoot.review.answers import Answers, Labels, Prediction
from surefoot.review.learner import REFIT_EVERY, Learner
from surefoot.review.options import Setup
from surefoot.review.questions import Question
from surefoot.review.source import Source
from surefoot.review.standing import Standing, assess
from surefoot.review.store import Store

LONGEST_NAME = 100

FilePath = str | os.PathLike[str]


class Review:
    """Label the images that help most. The answers both teach the classifier and measure it::

        review = Review("predictions.csv")
        for path in review.next(25):
            review.answer(path, "fox")
        predictions = review.refit()

    Each answer is on disk at once. Several threads or processes may share a review.

    Args:
        source: A table that `classify` or `predict` wrote, or a folder of images.
        images: Where the table's images are, if they have moved without it.
        classes: Class names to add. A folder needs at least two before its first question.
        folder: Where the answers and results go. By default, NAME-review beside `source`.
        seed: For the random draws. By default a new review picks one, and keeps it.
        options: `target_accuracy`, `target_recall`, and those of `Classifier`. They are kept too.
    """

    def __init__(
        self,
        source: FilePath,
        images: FilePath | None = None,
        *,
        classes: Names | None = None,
        folder: FilePath | None = None,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        setup = Setup.find(Path(source), Path(folder) if folder else None).updated(seed, options)
        videos = bool(setup.options.get("camera_trap"))
        self.source = Source(setup.source, Path(images) if images else None, videos=videos)
        setup.save(self.source.settings)
        self.folder = setup.folder
        self.store = Store(self.folder, self.source)
        self.learner = Learner(self.source, self.store, setup.seed, setup.options)
        fit, fingerprint = self.learner.published, self.source.fingerprint
        self.store.open(lambda labels: released.audited(fit, labels, fingerprint) if fit else {})
        self._offered: dict[str, Question] = {}
        if classes is not None:
            self.add_classes(classes, undoable=False)

    def next(self, count: int = 25, *, audit: bool = False) -> list[str]:
        """The images to label next, one for each burst. Answer or skip them all.

        Some are chosen to teach and some are drawn at random, or with `audit` all are. It refits
        first if enough answers have come since the last time, unless in an audit.
        """
        learner, fit = self.learner, self.learner.fit
        if fit is None or (not audit and learner.can_refit() and learner.lag(fit) >= REFIT_EVERY):
            self.refit()
        return [question.path for question in self.queue(count, audit=audit)]

    def answer(self, path: FilePath, label: str | None) -> None:
        """Give an image its class, which may be a new one, or skip it with None."""
        self.answer_all({path: label})

    def answer_all(self, labels: Mapping[Any, str | None], *, asked: bool = True) -> None:
        """`answer` for several images, as one action. Only what was `asked` can measure."""
        with self.store.current() as answers:
            names = [self._name(path) for path in labels]
            spelled = iter(self._spelled([x for x in labels.values() if x is not None], answers))
            given: Labels = {
                name: None if label is None else next(spelled)
                for name, label in zip(names, labels.values(), strict=True)
            }
            made = {name: self._prediction(name, answers) for name in given if asked}
            self.store.record(self.store.answer_action(given, (), made), _words(given))

    def forget(self, *paths: FilePath) -> None:
        """Take away these images' answers or skips, so that they may be asked again."""
        action = self.store.answer_action({}, [self._name(path) for path in paths])
        self.store.record(action, f"forgetting {count(len(paths), 'answer')}")

    def undo(self) -> str | None:
        """Take back the last action, and say what it was. None if there is none."""
        with self.store.current():
            if (last := self.store.log.last) is None:
                return None
            self.store.record({"action": "undo"})
            return str(last["words"])

    def add_classes(self, names: Names, *, undoable: bool = True) -> None:
        """Name classes before any image has them."""
        with self.store.current() as answers:
            spelled = dict.fromkeys(self._spelled(parse_names(names), answers))
            if background := self.learner.settings.get("background"):
                spelled[match_label(background, list(spelled)) or background] = None
            if new := [name for name in spelled if name not in answers.named]:
                merge_names(answers.classes, tuple(new))
                words = f"naming {count(len(new), 'class', 'classes')}" if undoable else None
                self.store.record({"action": "classes", "names": new}, words)

    def rename(self, old: str, new: str) -> None:
        """Rename a class everywhere. If another class has the new name, the two are merged."""
        with self.store.current() as answers:
            if (found := match_label(old, answers.classes)) is None:
                raise InputError(f"There is no class {old!r}.")
            others = tuple(name for name in answers.classes if name != found)
            new = match_label(new, others) or _checked_name(new)
            merge_names(others, (new,))
            verb = "merging {} into {}" if new in others else "renaming {} to {}"
            words = verb.format(f"“{found}”", f"“{new}”")
            self.store.record({"action": "rename", "old": found, "new": new}, words)

    def refit(self) -> Predictions:
        """Learn from the answers, label every image again, and write the table and the report."""
        return self.learner.refit()

    def close(self) -> None:
        """Bring labels.csv up to date, in case a spreadsheet held it. No answer depends on this."""
        self.store.write_sheets()

    @property
    def answers(self) -> dict[str, str | None]:
        """Each answer by its image, the oldest first. None is a skip."""
        with self.store.current() as answers:
            return dict(answers.labels)

    @property
    def classes(self) -> tuple[str, ...]:
        with self.store.current() as answers:
            return answers.classes

    @property
    def standing(self) -> Standing:
        """How good the labels are now, and whether the targets are reached."""
        with self.store.current() as answers:
            if (fit := self.learner.fit) is None:
                raise InputError("Nothing has been fitted yet. Call next or refit.")
            return assess(fit, answers, self.source.fingerprint, self.learner.settings)

    @property
    def estimated_accuracy(self) -> Estimate:
        return self.standing.accuracy

    def queue(self, count: int, *, audit: bool = False) -> list[Question]:
        """`next` without a refit, and with each question's chance of being drawn."""
        with self.store.current() as answers:
            if (fit := self.learner.fit) is None:
                return []
            asked = sum(answers.predictions.get(name) is not None for name in answers.labels)
            queue = fit.questions.queue(self.source.done(answers.labels), asked, count, audit=audit)
            for question in queue:
                if question.chance or question.path not in self._offered:
                    self._offered[question.path] = question
            return queue

    def _prediction(self, name: str, answers: Answers) -> Prediction | None:
        """None for an image that the user picked, whose answer would bias the estimate."""
        fit = self.learner.fit
        if name not in self._offered or fit is None or name not in fit.questions.rows:
            return None
        return fit.prediction(self._offered[name], answers, self.source.fingerprint)

    def _name(self, path: FilePath) -> str:
        name, source = os.fspath(path), self.source
        if name not in source.rows:
            (row,) = match_paths([name], source.listing.names, source.listing.root)
            if row < 0:
                raise InputError(f"{as_text(name)} is not one of the images under review.")
            name = source.listing.names[row]
        if as_text(name) != name:
            raise InputError(f"No table can hold the name {as_text(name)}. Rename the file.")
        return name

    def _spelled(self, labels: Iterable[Any], answers: Answers) -> list[str]:
        spelled = match_labels([str(label) for label in labels], answers.classes)
        known = set(answers.classes)
        return [label if label in known else _checked_name(label) for label in spelled]


def _checked_name(name: str) -> str:
    if not (name := tidy(name)):
        raise InputError("A class name is blank.")
    if len(name) > LONGEST_NAME:
        raise InputError(f"A class name has at most {LONGEST_NAME} characters.")
    return name


def _words(labels: Labels) -> str:
    if len(labels) != 1:
        return count(len(labels), "answer")
    ((name, label),) = labels.items()
    return f"the skip of {name}" if label is None else f"“{label}” for {name}"
