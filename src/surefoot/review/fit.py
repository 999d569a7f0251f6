"""One classifier of a review: its run, and the state of the answers that it was fitted to."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from surefoot.review.answers import Answers, Prediction
from surefoot.review.questions import Question, Questions


@dataclass(frozen=True)
class Fit:
    """The run under review, or a refit.

    Attributes:
        learned: The answers that it knows.
        renames: Those that had been made by then.
        options: The review's own at that time.
        unseen: How many images were not yet encoded. The others are a random sample.
    """

    questions: Questions
    learned: dict[str, str] = field(default_factory=dict)
    renames: list[list[str]] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    unseen: int = 0

    def record(self) -> dict[str, Any]:
        """What a refit's sidecar keeps of this."""
        return {"learned": self.learned, "renames": self.renames, "options": self.options}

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

    def prediction(self, question: Question, answers: Answers, fingerprint: str) -> Prediction:
        """What is recorded with the answer to a question, in the review of that run."""
        ((label, confidence),) = self.likeliest(question.path, answers, 1).items()
        return Prediction(
            label=label,
            confidence=confidence,
            run=fingerprint,
            learned=len(self.learned),
            chance=question.chance,
            discarded=bool(self.questions.discarded[self.questions.rows[question.path]]),
        )
