"""Surefoot's calibrators around any scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.utils import Tags, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from surefoot.calibrate import create
from surefoot.errors import InputError
from surefoot.scores import Scores


class CalibratedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit `estimator`, and calibrate it on its cross-validated scores.

    Args:
        estimator: Logistic regression if None. A `FrozenEstimator` is not fitted again, and all
            the rows given to `fit` calibrate it.
        method: A name in `CALIBRATORS`.
        cv: As in `cross_val_predict`.
    """

    def __init__(self, estimator: Any = None, *, method: str = "auto", cv: Any = 5) -> None:
        self.estimator = estimator
        self.method = method
        self.cv = cv

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        calibrator = create(self.method)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        self.estimator_ = clone(self._base()).fit(X, y)
        self.classes_ = self.estimator_.classes_
        if len(unknown := np.setdiff1d(y, self.classes_)):
            raise InputError(f"The estimator does not know the class {unknown.tolist()[0]!r}.")
        if isinstance(self.estimator_, FrozenEstimator):
            held_out = getattr(self.estimator_, self._response())(X)
        else:
            held_out = cross_val_predict(
                self._base(), X, y, groups=groups, cv=self.cv, method=self._response()
            )
        order = np.argsort(self.classes_)
        labels = order[np.searchsorted(self.classes_, y, sorter=order)]
        self.calibrator_ = calibrator.fit(self._scores(held_out), labels)
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        scores = self._scores(getattr(self.estimator_, self._response())(X))
        return self.calibrator_.transform(scores).probabilities

    def predict(self, X: Any) -> np.ndarray:
        probabilities = self.predict_proba(X)
        return self.classes_[probabilities.argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._base()).input_tags
        return tags

    def _base(self) -> Any:
        return LogisticRegression() if self.estimator is None else self.estimator

    def _response(self) -> str:
        return "predict_proba" if hasattr(self.estimator_, "predict_proba") else "decision_function"

    def _scores(self, values: np.ndarray) -> Scores:
        if self._response() == "predict_proba":
            return Scores.from_probabilities(values)
        return Scores.from_logits(values)
