"""The main job: encode, adapt, calibrate, estimate."""

from surefoot.errors import require_vision

require_vision()

from surefoot.classifier.classifier import Classifier  # noqa: E402
from surefoot.classifier.model import Model  # noqa: E402
from surefoot.classifier.results import Predictions  # noqa: E402
from surefoot.classifier.settings import Settings  # noqa: E402

__all__ = ["Classifier", "Model", "Predictions", "Settings"]
