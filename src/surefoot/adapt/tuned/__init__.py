"""Predicting with tuned prompts, among any class names."""
