"""The audit in a review folder from the first release, which kept no log."""

from itertools import takewhile

from surefoot.estimate import Audit
from surefoot.estimate.outlook import chances_right
from surefoot.review.answers import Answers, Labels, Prediction
from surefoot.review.fit import Fit
from surefoot.review.questions import Question

AUDIT_SIZE = 400


def audited(fit: Fit, labels: Labels, fingerprint: str) -> dict[str, Prediction]:
    """The predictions behind that audit: an unbroken start of a sample that the run decided."""
    run = fit.questions.run
    chances = chances_right(run.scores.confidence, run.accuracy.value)
    audit = Audit.draw(run.scores, AUDIT_SIZE, chances=chances, seed=int(run.fingerprint[:8], 16))
    drawn = (
        Question(run.paths[row], 1 / (weight * len(run.paths)))
        for row, weight in zip(audit.rows.tolist(), audit.weights.tolist(), strict=True)
    )
    return {
        question.path: fit.prediction(question, Answers([]), fingerprint)
        for question in takewhile(lambda question: question.path in labels, drawn)
    }
