"""The default estimator: rival explanations of the scores, weighed by how well each fits."""

from surefoot.estimate.auto.estimator import Auto

__all__ = ["Auto"]
