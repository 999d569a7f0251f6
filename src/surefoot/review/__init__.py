"""The labelling loop, and a local page for it."""

from surefoot.errors import require_vision

require_vision()

from surefoot.review.session import Review  # noqa: E402
from surefoot.review.standing import Standing  # noqa: E402

__all__ = ["Review", "Standing"]
