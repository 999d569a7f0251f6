"""Checkpoints, preprocessing, inference engines and the feature cache."""
