"""Ridge regression on soft labels, in which no image or burst vouches for itself."""

import numpy as np

from surefoot._utils.rows import row_dots
from surefoot.adapt.neighbours import group_means

USUAL_GROUPS = 800  # beyond these the penalty grows, so that the fit stays as smooth
INTERCEPT = 0.3  # the constant feature, beside points of length 1


def with_intercept(points: np.ndarray) -> np.ndarray:
    """What the coefficients of a `Smoother` multiply."""
    return np.hstack([points, np.full((len(points), 1), INTERCEPT, np.float32)])


class Smoother:
    """Fits the mean label of each group to its mean point, and leaves each group out in turn."""

    def __init__(self, points: np.ndarray, groups: np.ndarray, penalty: float) -> None:
        self.groups = groups
        self.points = with_intercept(points)
        self.means = group_means(self.points, groups)
        penalty *= max(1, len(self.means) / USUAL_GROUPS) ** 0.5
        gram = self.means.T @ self.means + penalty * np.eye(self.means.shape[1], dtype=np.float32)
        self.solver = self.means @ np.linalg.inv(gram)
        # Sherman and Morrison: leaving a group out moves the fit in proportion to its residual.
        leverage = row_dots(self.means, self.solver)[groups]
        self.influence = (row_dots(self.points, self.solver[groups]) / (1 - leverage))[:, None]

    def coefficients(self, labels: np.ndarray) -> np.ndarray:
        """(width + 1, C) the fit to the (rows, C) labels, with every group in."""
        return self.solver.T @ group_means(labels, self.groups)

    def __call__(self, labels: np.ndarray) -> np.ndarray:
        """(rows, C) what the other groups' labels say of each row."""
        targets = group_means(labels, self.groups)
        coefficients = self.solver.T @ targets
        fitted = self.points @ coefficients
        residuals = targets - group_means(fitted, self.groups)
        return fitted - self.influence * residuals[self.groups]
