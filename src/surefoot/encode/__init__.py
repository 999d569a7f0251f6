"""Checkpoints, preprocessing, inference engines and the feature cache."""

from surefoot.errors import require_vision

require_vision()
