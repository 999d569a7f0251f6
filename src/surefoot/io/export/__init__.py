"""Predictions, as other programs read them."""
