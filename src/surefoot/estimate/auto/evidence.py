"""What the default estimator saw, in terms that a person can act on."""

import numpy as np

from surefoot._utils.labels import some
from surefoot.estimate.auto.readings import Readings
from surefoot.estimate.base import Reference, class_shares
from surefoot.estimate.ranking import dispersity
from surefoot.estimate.result import UNCHECKED, ClassChange, Estimate, Evidence
from surefoot.scores import Scores

CLEAR_CHANGE = 3.0  # standard errors; many classes are tested at once
LARGE_CHANGE = 1.25  # as a ratio of shares; with many rows, trifles are significant too
MAX_LISTED = 5
NOTABLE_LOSS = 0.05  # of accuracy
SLIGHT_DRIFT = -2.3  # on the scale of the feature: a twentieth of the logits' spread
REASONS = {
    "unchecked": UNCHECKED,
    "none": "No sign of a loss in accuracy.",
    "class mix": "Some classes are more common than expected. It looks like a true change in the "
    "class mix, not a fault.",
    "shift": "The scores are weaker than on the reference, as when the inputs change.",
    "collapse": "Predictions have collapsed towards some classes, as when the inputs change.",
    "unclear": "Predictions lean towards some classes. That may be a new class mix or a collapse; "
    "a prior or an audit would tell.",
}


def gather(
    scores: Scores,
    reference: Reference | None,
    expected: np.ndarray,
    readings: Readings,
    result: Estimate,
    *,
    checked: bool,
) -> Evidence:
    """Compare the predictions with the reference's, or without one with the `expected` shares."""
    variance = 1 / len(scores)
    if reference is not None:
        expected = class_shares(reference.scores.predictions, scores.n_classes)
        variance += 1 / len(reference.labels)
    predicted = class_shares(scores.predictions, scores.n_classes)
    # On this scale, the noise of a share does not depend on the share.
    change = 2 * (np.arcsin(np.sqrt(predicted)) - np.arcsin(np.sqrt(expected))) / variance**0.5
    large = np.maximum(predicted, expected) > LARGE_CHANGE * np.minimum(predicted, expected)

    def listed(sign: int) -> tuple[ClassChange, ...]:
        order = np.argsort(sign * (expected - predicted), kind="stable")
        columns = order[(large & (sign * change > CLEAR_CHANGE))[order]][:MAX_LISTED]
        return tuple(
            ClassChange(scores.classes[k], float(expected[k]), float(predicted[k])) for k in columns
        )

    grew, shrank = listed(1), listed(-1)
    cause = _cause(bool(grew or shrank), reference, readings, result) if checked else "unchecked"
    reason = REASONS[cause]
    if reference and (gone := [c.name for c in shrank if not c.predicted]):
        cause = cause if cause in ("shift", "collapse") else "unclear"
        reason = f"Never predicted, though the reference has them: {some(gone)}. {REASONS[cause]}"
    return Evidence(
        confidence=float(scores.confidence.mean()),
        dispersity=dispersity(scores),
        reference_confidence=float(reference.scores.confidence.mean()) if reference else None,
        reference_dispersity=dispersity(reference.scores) if reference else None,
        grew=grew,
        shrank=shrank,
        cause=cause,
        reason=reason,
    )


def _cause(leaning: bool, reference: Reference | None, readings: Readings, result: Estimate) -> str:
    harmless, collapsed = readings.accuracy("mix"), readings.accuracy("collapse")
    lost = harmless - result.value
    if leaning and lost > max(NOTABLE_LOSS, (harmless - collapsed) / 2) and result.high < harmless:
        return "collapse"
    if reference is not None:
        # Harder classes that grow more common lower the accuracy too, with no shift at all.
        count = len(readings.shares)
        overall = reference.correct.mean()
        right = np.bincount(reference.labels, reference.correct, count) + overall
        recalls = right / (np.bincount(reference.labels, minlength=count) + 1)
        usual = min(overall, readings.shares @ recalls)
        if result.value < usual - NOTABLE_LOSS and result.high < usual:
            return "shift"
    if not leaning:
        return "none"
    settled = result.low > collapsed or harmless - collapsed < 2 * NOTABLE_LOSS
    if settled and readings.features["drift"] < SLIGHT_DRIFT and lost < NOTABLE_LOSS:
        return "class mix"
    return "unclear" if harmless - result.low > NOTABLE_LOSS else "none"
