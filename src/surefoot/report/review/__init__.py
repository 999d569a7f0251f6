"""A local page on which a person checks labels, and refits the classifier on the answers."""

from surefoot.report.review.server import start_server
from surefoot.report.review.session import Review

__all__ = ["Review", "start_server"]
