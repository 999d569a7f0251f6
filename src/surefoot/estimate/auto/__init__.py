"""The default estimator: several explanations of the scores, weighed by how well each fits."""

from surefoot.estimate.auto.estimator import Auto

__all__ = ["Auto"]
