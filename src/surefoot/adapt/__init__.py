"""Heads on cached features: the default, SVL-Adapter and its baselines."""

from surefoot.adapt.baselines.kernel import ProKeR, TipAdapter
from surefoot.adapt.baselines.linear import Gda, LinearProbe
from surefoot.adapt.baselines.transclip import TransClip
from surefoot.adapt.default import DefaultHead
from surefoot.adapt.head import Head
from surefoot.adapt.task import Task, Views
from surefoot.adapt.zero_shot import ZeroShot

__all__ = ["HEADS", "Head", "Task", "Views"]

# The heads that NumPy can fit. `surefoot.classifier.methods.METHODS` adds those that need PyTorch.
HEADS: dict[str, type[Head]] = {
    "auto": DefaultHead,
    "zero-shot": ZeroShot,
    "linear-probe": LinearProbe,
    "tip-adapter": TipAdapter,
    "gda": Gda,
    "proker": ProKeR,
    "transclip": TransClip,
}
