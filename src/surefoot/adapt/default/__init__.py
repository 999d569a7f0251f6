"""The default head: names, examples and the unlabelled pool, with no settings."""

from surefoot.adapt.default.head import DefaultHead

__all__ = ["DefaultHead"]
