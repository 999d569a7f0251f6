"""Moved to `surefoot.io.runs.early_results`."""

from surefoot.io.runs.early_results import EarlyResults

__all__ = ["EarlyResults"]
