"""The default head as a scikit-learn estimator, on any embeddings."""

import os
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from surefoot._utils.chunks import sampled_rows
from surefoot._utils.part import Part
from surefoot.adapt import DefaultHead, Task, Views
from surefoot.errors import InputError
from surefoot.estimate import Estimate
from surefoot.io.store import parts
from surefoot.openset.selection import MAX_CANDIDATES, choose_to_label
from surefoot.scores import Scores

UNLABELLED = -1
KIND = "few-shot-classifier"
VIEW = "ssl"  # the one that needs no text
MAX_ESTIMATED = 5000  # rows, whose mean confidence is within about 0.4 point of the whole's
# The head compares directions, which say too little in a few dimensions. Narrower rows are lifted
# by random Fourier features, whose directions stand for a Gaussian kernel.
MIN_WIDTH, LIFTED_WIDTH = 16, 256


class FewShotClassifier(ClassifierMixin, BaseEstimator):
    """Learns from a few labelled embeddings and from the unlabelled ones. It has no settings.

    Attributes:
        classes_: (C,) the labels, in the order of the columns of `predict_proba`.
        head_: The fitted default head.
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit on (N, width) embeddings.

        Args:
            y: (N,) labels, with -1 for an unlabelled row. Where the only labels are -1 and 1, they
                are two classes.
            groups: (N,) the camera, patient or session of each row, which validation never splits.
        """
        X, y = validate_data(self, X, y, dtype=np.float32)
        shown = (y != UNLABELLED) & (y.astype(str) != str(UNLABELLED))
        shown |= set(y.tolist()) == {UNLABELLED, 1}
        check_classification_targets(y[shown])
        self.classes_, labels = np.unique(y[shown], return_inverse=True)
        if (count := len(self.classes_)) < 2:
            raise InputError(f"Label rows of at least two classes. These have {count} class.")
        groups = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        if groups.shape != y.shape:
            raise InputError(f"There are {len(y)} rows, but groups has the shape {groups.shape}.")
        self.frequencies_ = np.zeros((X.shape[1], 0), np.float32)
        if X.shape[1] < MIN_WIDTH:
            noise = np.random.default_rng(0).standard_normal((X.shape[1], LIFTED_WIDTH // 2))
            self.frequencies_ = (noise / (np.sqrt(X.var(axis=0).sum()) or 1)).astype(np.float32)
        names, no_text = tuple(map(str, range(count))), np.zeros((count, 0), np.float32)
        examples, pool = self._lifted(X[shown]), self._lifted(X[~shown])
        task = Task(names, examples, labels, groups[shown], pool, no_text, 0.0)
        self.head_ = DefaultHead().fit(task)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(N, C) calibrated probabilities. A row's never depend on the other rows."""
        features = self._views(X)[VIEW]
        order = features[:, 0].argsort()  # so that not even rounding depends on the rows' order
        return self.head_.predict({VIEW: features[order]}).probabilities[order.argsort()]

    def predict(self, X: Any) -> np.ndarray:
        """(N,) the likeliest labels."""
        columns = self.predict_proba(X).argmax(axis=1)
        return self.classes_[columns]

    def estimate_accuracy(self, X: Any) -> Estimate:
        """The accuracy of `predict` on these unlabelled rows, with a 90% interval."""
        _, views, scores = self._sample(X, MAX_ESTIMATED)
        return self.head_.accuracy(scores, views)

    def label_next(self, X: Any, count: int = 25) -> np.ndarray:
        """Up to `count` positions in `X`, of the rows most worth labelling, the best first."""
        rows, views, scores = self._sample(X, MAX_CANDIDATES)
        points = self.head_.project(views)
        return rows[choose_to_label(points, self.head_.example_points, scores, count)]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file. It holds the embeddings of the fit."""
        check_is_fitted(self)
        settings = {"classes": self.classes_.tolist()}
        if hasattr(self, "feature_names_in_"):
            settings["feature_names"] = self.feature_names_in_.tolist()
        arrays = {"frequencies": self.frequencies_}
        parts.save_file(Part(KIND, settings, arrays, {"head": self.head_.to_part()}), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote."""
        part, loaded = parts.load_file(path), cls()
        if part.kind != KIND:
            raise InputError(f"{path} holds a {part.kind}, not a FewShotClassifier.")
        loaded.classes_ = np.array(part.settings["classes"])
        loaded.frequencies_ = part.arrays["frequencies"]
        loaded.n_features_in_ = len(loaded.frequencies_)
        if "feature_names" in part.settings:
            loaded.feature_names_in_ = np.array(part.settings["feature_names"], object)
        loaded.head_ = DefaultHead.from_part(part.parts["head"])
        return loaded

    def _views(self, X: Any) -> Views:
        check_is_fitted(self)
        return self._lifted(validate_data(self, X, dtype=np.float32, reset=False))

    def _lifted(self, X: np.ndarray) -> Views:
        if not self.frequencies_.size:
            return {VIEW: X}
        angles = X.astype(np.float64) @ self.frequencies_
        return {VIEW: np.hstack([np.cos(angles), np.sin(angles)], dtype=np.float32)}

    def _sample(self, X: Any, limit: int) -> tuple[np.ndarray, Views, Scores]:
        features = self._views(X)[VIEW]
        rows = sampled_rows(len(features), limit)
        views = {VIEW: features[rows]}
        return rows, views, self.head_.predict(views)
