"""Few-shot image classifiers with calibrated confidence and a label-free accuracy estimate."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from surefoot._utils.notebook import Displayed

if TYPE_CHECKING:
    from surefoot import calibrate, estimate, metrics, report
    from surefoot.classifier import Classifier
    from surefoot.embeddings import FewShotClassifier
    from surefoot.errors import InputError
    from surefoot.review import Review
    from surefoot.scores import Scores

__all__ = [
    "Classifier",
    "FewShotClassifier",
    "InputError",
    "Review",
    "Scores",
    "calibrate",
    "estimate",
    "metrics",
    "report",
]

_HOMES = {
    "Classifier": "classifier",
    "FewShotClassifier": "embeddings",
    "Review": "review",
    "InputError": "errors",
    "Scores": "scores",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `surefoot --help` loads no numerics.
    if name in _HOMES:
        return getattr(import_module(f"surefoot.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"surefoot.{name}")
    raise AttributeError(f"module 'surefoot' has no attribute {name!r}")


Displayed.to_html = lambda result: __getattr__("report").page(result)._repr_html_()
