"""Moved to `surefoot.io.tables.arrays`."""

from surefoot.io.tables.arrays import write_npy

__all__ = ["write_npy"]
