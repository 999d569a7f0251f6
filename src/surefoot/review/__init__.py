"""A local page on which a person checks labels, and refits the classifier on the answers."""

from surefoot.review.server import start_server
from surefoot.review.session import Review

__all__ = ["Review", "start_server"]
