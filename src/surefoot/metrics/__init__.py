"""How good a classifier's scores are: calibration errors, proper scores, risk and coverage."""

from surefoot.metrics.binned import (
    ReliabilityBin,
    classwise_ece,
    debiased_ece,
    ece,
    ece_if_calibrated,
    mce,
    reliability,
    signed_gap,
    weighted_mce,
)
from surefoot.metrics.evaluation import Evaluation, evaluate
from surefoot.metrics.intervals import Interval, bootstrap
from surefoot.metrics.neighbours import piece, proximity
from surefoot.metrics.outcomes import Outcomes
from surefoot.metrics.proper import accuracy, brier, nll
from surefoot.metrics.selective import (
    RiskCoverage,
    Threshold,
    aurc,
    risk_coverage,
    threshold_for_accuracy,
)
from surefoot.metrics.slices import Slicing
from surefoot.metrics.smooth import smooth_ece

__all__ = [
    "Evaluation",
    "Interval",
    "Outcomes",
    "ReliabilityBin",
    "RiskCoverage",
    "Slicing",
    "Threshold",
    "accuracy",
    "aurc",
    "bootstrap",
    "brier",
    "classwise_ece",
    "debiased_ece",
    "ece",
    "ece_if_calibrated",
    "evaluate",
    "mce",
    "nll",
    "piece",
    "proximity",
    "reliability",
    "risk_coverage",
    "signed_gap",
    "smooth_ece",
    "threshold_for_accuracy",
    "weighted_mce",
]
