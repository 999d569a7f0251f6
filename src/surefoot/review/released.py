"""The audit in a review folder from the first release, which kept no log."""

from itertools import takewhile

from surefoot.estimate import Audit
from surefoot.estimate.outlook import chances_right
from surefoot.io.runs import Run
from surefoot.review.answers import Labels, Prediction

AUDIT_SIZE = 400


def audited(run: Run, labels: Labels, fingerprint: str) -> dict[str, Prediction]:
    """The predictions behind that audit: an unbroken start of a sample that the run decided."""
    scores = run.scores
    chances = chances_right(scores.confidence, run.accuracy.value)
    audit = Audit.draw(scores, AUDIT_SIZE, chances=chances, seed=int(run.fingerprint[:8], 16))
    drawn = zip(audit.rows.tolist(), audit.weights.tolist(), strict=True)
    return {
        run.paths[row]: Prediction(
            label=scores.classes[scores.predictions[row]],
            confidence=float(scores.confidence[row]),
            run=fingerprint,
            learned=0,
            chance=1 / (weight * len(scores)),
        )
        for row, weight in takewhile(lambda draw: run.paths[draw[0]] in labels, drawn)
    }
