"""How good a classifier's scores are: calibration errors, proper scores, risk and coverage."""

from surefoot.metrics.binned import ece
from surefoot.metrics.proper import accuracy, nll

__all__ = ["accuracy", "ece", "nll"]
