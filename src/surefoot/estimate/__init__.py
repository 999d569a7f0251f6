"""Accuracy without labels, and audits that need only a few."""

from typing import Any

from surefoot._utils.priors import PriorLike
from surefoot.errors import choose
from surefoot.estimate.audit import Audit
from surefoot.estimate.auto import Auto
from surefoot.estimate.base import Estimator
from surefoot.estimate.confidence import ATC, CBPE, AverageConfidence, DoC
from surefoot.estimate.confusion import ClassOutlook
from surefoot.estimate.line import ProbitLine
from surefoot.estimate.outlook import Outlook
from surefoot.estimate.prior_nuclear_norm import PriorNuclearNorm
from surefoot.estimate.ranking import (
    Dispersity,
    MaNo,
    NegativeEntropy,
    NuclearNorm,
    dispersity,
    nuclear_norm,
)
from surefoot.estimate.result import ClassChange, Estimate, Evidence
from surefoot.estimate.transport import COT, COTT
from surefoot.scores import Scores

__all__ = [
    "ESTIMATORS",
    "Audit",
    "Auto",
    "ClassChange",
    "ClassOutlook",
    "Estimate",
    "Estimator",
    "Evidence",
    "Outlook",
    "ProbitLine",
    "accuracy",
    "create",
    "dispersity",
    "nuclear_norm",
]

_MEMBERS: tuple[type[Estimator], ...] = (
    *(Auto, AverageConfidence, DoC, ATC, COT, COTT, CBPE),
    *(NuclearNorm, PriorNuclearNorm, Dispersity, NegativeEntropy, MaNo),
)
ESTIMATORS: dict[str, type[Estimator]] = {member.name: member for member in _MEMBERS}


def create(
    method: str = "auto", *, prior: PriorLike | None = None, calibrated: bool = False
) -> Estimator:
    """An estimator by name. Fit it once to score many test sets."""
    return choose(ESTIMATORS, method.lower().replace("_", "-"), "method")(
        prior=prior, calibrated=calibrated
    )


def accuracy(
    scores: Scores,
    reference: Scores | None = None,
    reference_labels: Any = None,
    method: str = "auto",
    prior: PriorLike | None = None,
    *,
    calibrated: bool = False,
) -> Estimate:
    """The share of `scores` whose prediction is right, with a 90% interval, without their labels.

    Args:
        scores: The rows to judge.
        reference: The same classifier's scores on rows that it was not trained on.
        reference_labels: The true classes of those rows.
        method: A name in `ESTIMATORS` that is not a ranking score.
        prior: The true class shares of `scores`, if known, as `parse_prior` takes them.
        calibrated: True if the scores were calibrated on data like the classifier's own.
    """
    estimator = create(method, prior=prior, calibrated=calibrated)
    return estimator.fit(reference, reference_labels).estimate(scores)
