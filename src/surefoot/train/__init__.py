"""Training in PyTorch: the gradient decay loss, its controller, and Surefoot's own trainers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surefoot.train.controller import PIDController
    from surefoot.train.gradient_decay import GradientDecayLoss

__all__ = ["GradientDecayLoss", "PIDController"]

_MODULES = {"GradientDecayLoss": "gradient_decay", "PIDController": "controller"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that one trainer does not load another's libraries.
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
