"""Heads on cached features: the default, SVL-Adapter and its baselines."""

from surefoot.adapt.default import DefaultHead
from surefoot.adapt.head import FewShotHead, Head
from surefoot.adapt.task import Task, Views

__all__ = ["DefaultHead", "FewShotHead", "Head", "Task", "Views"]
