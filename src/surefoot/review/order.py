"""Which images to show next: the most worth labelling, or an audit's sample."""

from collections.abc import Container, Iterator, Mapping
from itertools import chain, takewhile

import numpy as np

from surefoot.estimate import Audit, Estimate
from surefoot.estimate.outlook import chances_right
from surefoot.io.store.runs import Run

AUDIT_SIZE = 400  # gives an interval of ±4 points at worst


class Order:
    """The order of one run's rows. It follows from the run alone, so a restart finds its place."""

    def __init__(self, run: Run) -> None:
        self.run = run
        confidence = run.scores.confidence
        self._least_sure = np.argsort(confidence, kind="stable").tolist()
        chances = chances_right(confidence, run.estimated_accuracy["value"])
        # A new seed for each classifier: one that was fitted on a sample must not be judged on it.
        seed = int(run.fingerprint[:8], 16)
        self._audit = Audit.draw(run.scores, AUDIT_SIZE, chances=chances, seed=seed)
        self.audit_rows: list[int] = self._audit.rows.tolist()

    def to_label(self, done: Container[int]) -> Iterator[int]:
        """The run's own suggestions, then the other rows from the least sure."""
        suggested = set(self.run.label_next)
        others = (row for row in self._least_sure if row not in suggested)
        return (row for row in chain(self.run.label_next, others) if row not in done)

    def to_audit(self, done: Container[int]) -> Iterator[int]:
        return (row for row in self.audit_rows if row not in done)

    def audited(self, answers: Mapping[int, str | None]) -> tuple[int, Estimate | None]:
        """How far the audit has come, and the accuracy that it shows. None marks a skipped row.

        Only an unbroken start of the sample counts: later rows that happen to have an answer
        were chosen for being hard.
        """
        scores = self.run.scores
        correct = [
            None
            if answers[row] is None
            else answers[row] == scores.classes[scores.predictions[row]]
            for row in takewhile(answers.__contains__, self.audit_rows)
        ]
        return len(correct), self._audit.estimate(correct) if correct else None
