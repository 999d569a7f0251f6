"""Heads that are linear in the unit embedding: the linear probe and GDA."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from surefoot._utils.rows import unit
from surefoot.adapt.baselines.base import Baseline, Setting, Weights, one_hot, scaled_text
from surefoot.adapt.task import Task, Views


class LinearHead(Baseline):
    def logits(self, weights: Weights, views: Views) -> np.ndarray:
        return unit(views["embedding"]) @ weights["matrix"] + weights["bias"]


class LinearProbe(LinearHead):
    """L2-penalised logistic regression, with each class weighted alike. It ignores the names."""

    name = "linear-probe"
    # Unit embeddings differ little from each other, so the useful penalties 1/C are weak.
    grid = tuple({"C": c} for c in (100.0, 1000.0, 10.0, 10_000.0, 1.0))

    def learn(self, task: Task, settings: Sequence[Setting]) -> Iterator[Weights]:
        from sklearn.linear_model import LogisticRegression

        features = unit(task.examples["embedding"])
        # The bias absorbs the mean, and without it L-BFGS needs far fewer steps.
        mean = features.mean(axis=0)
        for setting in settings:
            model = LogisticRegression(C=setting["C"], class_weight="balanced", max_iter=1000)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The number of unique classes")  # few shots
                model.fit(features - mean, task.labels)
            matrix, bias = model.coef_.T, model.intercept_
            if len(task.classes) == 2:  # scikit-learn gives only the second class's log-odds
                matrix, bias = np.pad(matrix, ((0, 0), (1, 0))), np.pad(bias, (1, 0))
            yield {"matrix": matrix, "bias": bias - mean @ matrix}


class Gda(LinearHead):
    """Gaussian discriminant analysis with one shrunk covariance, added to the zero-shot logits."""

    name = "gda"
    grid = tuple({"alpha": alpha} for alpha in (1.0, 10.0, 0.1, 100.0, 1e-2, 1e-3, 1e-4))

    def learn(self, task: Task, settings: Sequence[Setting]) -> Iterator[Weights]:
        features = unit(task.examples["embedding"]).astype(np.float64)
        count, width = features.shape
        targets = one_hot(task)
        means = targets.T @ features / targets.sum(axis=0)[:, None]
        residuals = features - means[task.labels]
        scatter = residuals.T @ residuals
        if np.trace(scatter) > 1e-9:  # more than rounding
            scatter[np.diag_indices(width)] += np.trace(scatter) / (count - 1)
            matrix = width * np.linalg.solve(scatter, means.T)
        else:
            # One shot shows no spread within a class. Weigh the means as the text is weighed.
            matrix = task.logit_scale * means.T
        bias = -np.einsum("kd,dk->k", means, matrix) / 2
        for setting in settings:
            alpha = setting["alpha"]
            yield {"matrix": scaled_text(task) + alpha * matrix, "bias": alpha * bias}
