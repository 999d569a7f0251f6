"""One classifier of a review: its run, and the state of the answers that it was fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from surefoot.review.answers import Answers, Prediction
from surefoot.review.measurement import mean_log_odds
from surefoot.review.questions import Question, Questions
from surefoot.scores import Scores


@dataclass(frozen=True)
class Fit:
    """The run under review, or a refit.

    Attributes:
        learned: The answers that it knows.
        renames: Those that had been made by then.
        options: The review's own at that time.
        held_out: For learned answers, the label and confidence from a fit that lacked them.
        unseen: How many images were not yet encoded. The others are a random sample.
    """

    questions: Questions
    learned: dict[str, str] = field(default_factory=dict)
    renames: list[list[str]] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    held_out: dict[str, tuple[str, float]] = field(default_factory=dict)
    unseen: int = 0

    @cached_property
    def level(self) -> float:
        run = self.questions.run
        return mean_log_odds(run.scores.confidence[~run.labelled])

    def record(self) -> dict[str, Any]:
        """What a refit's sidecar keeps of this."""
        return {
            "learned": self.learned,
            "renames": self.renames,
            "options": self.options,
            "held_out": self.held_out,
        }

    @classmethod
    def from_record(cls, questions: Questions, record: dict[str, Any] | None) -> Self:
        """A refit from the first release has no record."""
        if record is None:
            return cls(questions)
        keys = "learned", "renames", "options", "held_out"
        return cls(questions, *(record[key] for key in keys))

    def unlearned(self, answers: Answers) -> int:
        """How many answers are new, changed or gone since."""
        return len({name for name, _ in self.learned.items() ^ answers.labelled.items()})

    def classes(self, answers: Answers) -> list[str]:
        """Today's name for each column of the scores."""
        names = self.questions.run.scores.classes
        return [answers.renamed(name, len(self.renames)) for name in names]

    def likeliest(self, name: str, answers: Answers, count: int) -> dict[str, float]:
        """An image's likeliest classes with their probabilities, under today's names."""
        scores, likely = self.questions.run.scores, dict[str, float]()
        probabilities = scores[self.questions.rows[name]].probabilities[0]
        for column in np.argsort(-probabilities, kind="stable")[:count].tolist():
            label = answers.renamed(scores.classes[column], len(self.renames))
            likely[label] = likely.get(label, 0) + float(probabilities[column])
        return likely

    def updated(self, name: str, made: Prediction, answers: Answers) -> Prediction:
        """The prediction that best stands for this classifier on an image that was asked.

        One from a classifier that knew under half as much says little, so the held-out one takes
        its place. A class's only example has none, and was first predicted without any too.
        """
        if not self.held_out or made.learned * 2 >= len(self.learned):
            return made
        made = replace(made, learned=len(self.learned))
        if name not in self.held_out:
            return made
        label, confidence = self.held_out[name]
        label = answers.renamed(label, len(self.renames))
        return replace(made, label=label, confidence=confidence, level=self.level)

    def prediction(self, question: Question, answers: Answers, fingerprint: str) -> Prediction:
        """What is recorded with the answer to a question, in the review of that run."""
        ((label, confidence),) = self.likeliest(question.path, answers, 1).items()
        return Prediction(
            label=label,
            confidence=confidence,
            run=fingerprint,
            learned=len(self.learned),
            level=self.level,
            chance=question.chance,
            discarded=bool(self.questions.discarded[self.questions.rows[question.path]]),
        )


def held_out_by_name(
    scores: Scores | None, names: Sequence[str | None]
) -> dict[str, tuple[str, float]]:
    """`Fit.held_out`, from a head's scores of its examples. Even scores are no opinion."""
    if scores is None:
        return {}
    return {
        name: (scores.classes[scores.predictions[row]], float(scores.confidence[row]))
        for row in np.flatnonzero(np.ptp(scores.logits, axis=1)).tolist()
        if (name := names[row])
    }
