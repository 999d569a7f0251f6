"""Noticing images that differ, all in one way, from those that a head was fitted on."""

import numpy as np

from surefoot._utils.rows import row_dots
from surefoot.adapt.neighbours import group_means

MIN_MEMBERS = 3  # for a class's centre to be worth comparing with


def drift(
    points: np.ndarray, predictions: np.ndarray, fitted: np.ndarray, labels: np.ndarray
) -> float:
    """The part of the images' distance from their classes' centres that they all share.

    It is 0 for images like the `fitted` ones and near 1 for unrelated ones. A new class mix is no
    drift, since each image is compared with its own class.
    """
    sizes = np.bincount(labels, minlength=predictions.max() + 1)
    compared = sizes[predictions] >= MIN_MEMBERS
    predictions = predictions[compared]
    if len(predictions) < 2:
        return 0.0
    gaps = points[compared] - group_means(fitted, labels)[predictions]
    shared = np.square(gaps.mean(axis=0)).sum() / (row_dots(gaps, gaps).mean() + 1e-9)
    shares = np.bincount(predictions, minlength=len(sizes)) / len(gaps)
    by_chance = 1 / len(gaps) + np.square(shares) @ (1 / np.maximum(sizes, 1))
    return max(0.0, float(shared - by_chance))
