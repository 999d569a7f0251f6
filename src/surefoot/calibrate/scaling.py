"""Calibrators that refine a temperature with a few more parameters, by penalised likelihood."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import pairwise
from typing import ClassVar

import numpy as np

from surefoot._utils.rows import column_dots, flat_cells, pick, row_sums, softmax
from surefoot.calibrate.base import ChunkCalibrator
from surefoot.calibrate.temperature import HOPELESS_GAP, fit_temperature
from surefoot.scores import Scores

# Normal priors about plain temperature scaling. They keep a class that the labels lack finite.
OFFSET_SPREAD = 1.0  # of a class's offset, in nats
SLOPE_SPREAD = 0.2  # of the logarithm of a slope, about that of the others
SHARED_SPREAD = 1.0  # of all slopes together: once its biases are gone, a model can be far surer
SLOPE_LIMIT = 5.0  # a trial step never overflows
STANDARD_ERRORS_LEFT = 0.02  # stop when every parameter is this near its optimum
MAX_STEPS = 100


class Scaling(ChunkCalibrator):
    """New logits as a function of the temperature-scaled log probabilities.

    Attributes:
        parameters_: All 0 for plain temperature scaling.
    """

    stored: ClassVar[tuple[str, ...]] = ("temperature_", "parameters_")
    temperature_: float
    parameters_: np.ndarray

    @abstractmethod
    def _spreads(self) -> np.ndarray:
        """The prior standard deviation of each parameter."""

    @abstractmethod
    def _logits(self, logs: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        """A new array of logits from a chunk of log probabilities."""

    @abstractmethod
    def _sums(self, logs: np.ndarray, weights: np.ndarray, power: int) -> np.ndarray:
        """For each parameter, Σ weight × (∂logit/∂parameter)^power when all parameters are 0."""

    @abstractmethod
    def _slopes(self) -> slice:
        """The parameters that are logarithms of slopes."""

    def _fit(self, scores: Scores, labels: np.ndarray) -> None:
        self.temperature_ = fit_temperature(scores, labels)
        self.parameters_ = np.zeros_like(self._spreads())
        gaps = -scores.shifted_logit_of(labels)
        usable = gaps < HOPELESS_GAP
        if gaps[usable].any():  # without an error to learn from, any change only adds confidence
            self._optimise(scores.scaled(self.temperature_), labels, usable)

    def _probabilities(self, chunk: Scores) -> np.ndarray:
        logs = chunk.scaled(self.temperature_).shifted_logits()
        logs -= np.log(row_sums(np.exp(logs)))[:, None]
        logits = self._logits(logs, self.parameters_)
        logits -= logits.max(axis=1, keepdims=True)
        return softmax(logits)

    def _optimise(self, scores: Scores, labels: np.ndarray, usable: np.ndarray) -> None:
        from scipy.optimize import minimize

        confidence, precision = scores.confidence, self._spreads() ** -2

        def curvature(chunk: Scores, rows: slice) -> np.ndarray:
            logs = _log_probabilities(chunk, confidence[rows])
            probabilities = np.exp(logs)
            return self._sums(logs, probabilities * (1 - probabilities), 2)

        # In these units each parameter's standard error is near 1, so L-BFGS needs few steps.
        unit = (scores.sum_chunks(curvature) + precision) ** -0.5

        def objective(position: np.ndarray) -> tuple[float, np.ndarray]:
            parameters = position * unit

            def terms(chunk: Scores, rows: slice) -> np.ndarray:
                logs = _log_probabilities(chunk, confidence[rows])
                logits = self._logits(logs, parameters)
                logits -= logits.max(axis=1, keepdims=True)
                own = pick(logits, labels[rows])
                totals = row_sums(np.exp(logits, out=logits))
                logits *= (usable[rows] / totals)[:, None]
                logits.ravel("A")[flat_cells(logits, labels[rows])] -= usable[rows]
                loss = (np.log(totals) - own).sum(where=usable[rows], dtype=np.float64)
                return np.append(loss, self._sums(logs, logits, 1))

            sums = scores.sum_chunks(terms)
            loss, gradient = sums[0], sums[1:]
            gradient[self._slopes()] *= np.exp(parameters[self._slopes()])
            pull = precision * self._less_shared_slope(parameters)
            return loss + pull @ parameters / 2, (gradient + pull) * unit

        limits = np.full(len(unit), np.inf)
        limits[self._slopes()] = SLOPE_LIMIT / unit[self._slopes()]
        found = minimize(
            objective,
            self.parameters_,
            jac=True,
            method="L-BFGS-B",
            bounds=np.stack([-limits, limits], axis=1),
            options={"gtol": STANDARD_ERRORS_LEFT, "ftol": 1e-7, "maxiter": MAX_STEPS},
        )
        self.parameters_ = found.x * unit

    def _less_shared_slope(self, parameters: np.ndarray) -> np.ndarray:
        """The parameters, less the likeliest part that the slopes have in common."""
        own = parameters.copy()
        slopes = own[self._slopes()]
        slopes -= slopes.sum() / (len(slopes) + (SLOPE_SPREAD / SHARED_SPREAD) ** 2)
        return own


class BiasCorrectedTemperature(Scaling):
    """A temperature and an offset for each class (Alexandari et al. 2020)."""

    name = "bias-corrected"

    def _spreads(self) -> np.ndarray:
        return np.append(SLOPE_SPREAD, np.full(self.n_classes_, OFFSET_SPREAD))

    def _slopes(self) -> slice:
        return slice(1)

    def _logits(self, logs: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        parameters = parameters.astype(logs.dtype)
        logits = logs * np.exp(parameters[self._slopes()])
        logits += parameters[-self.n_classes_ :]
        return logits

    def _sums(self, logs: np.ndarray, weights: np.ndarray, power: int) -> np.ndarray:
        slopes = column_dots(weights if power == 1 else weights * logs, logs)
        return np.append(self._pooled(slopes), weights.sum(axis=0))

    def _pooled(self, slopes: np.ndarray) -> np.ndarray:
        return slopes.sum(keepdims=True)


class Vector(BiasCorrectedTemperature):
    """A slope and an offset for each class (Guo et al. 2017).

    It acts on log probabilities, so logits and their softmax give the same result.
    """

    name = "vector"

    def _spreads(self) -> np.ndarray:
        return np.repeat([SLOPE_SPREAD, OFFSET_SPREAD], self.n_classes_)

    def _slopes(self) -> slice:
        return slice(self.n_classes_)

    def _pooled(self, slopes: np.ndarray) -> np.ndarray:
        return slopes


class Spline(Scaling):
    """A temperature for each range of log probability. Predictions never change.

    It suits a model that is too sure of its best guesses and too unsure of the rest, or the
    reverse, which no single temperature can repair.
    """

    name = "spline"
    knots = (0.0, -1.0, -2.0, -4.0, -8.0, -np.inf)  # each range twice as long as the last

    def _spreads(self) -> np.ndarray:
        return np.full(len(self.knots) - 1, SLOPE_SPREAD)

    def _slopes(self) -> slice:
        return slice(None)

    def _logits(self, logs: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        logits = np.zeros_like(logs)
        for slope, piece in zip(np.exp(parameters).tolist(), self._pieces(logs), strict=True):
            logits += np.multiply(piece, slope, out=piece)
        return logits

    def _sums(self, logs: np.ndarray, weights: np.ndarray, power: int) -> np.ndarray:
        pieces = self._pieces(logs)
        return np.array(
            [column_dots(weights if power == 1 else weights * p, p).sum() for p in pieces]
        )

    def _pieces(self, logs: np.ndarray) -> Iterator[np.ndarray]:
        piece = np.empty_like(logs)
        for high, low in pairwise(self.knots):
            yield np.subtract(logs.clip(low, high, out=piece), high, out=piece)


def _log_probabilities(chunk: Scores, confidence: np.ndarray) -> np.ndarray:
    logs = chunk.shifted_logits()
    logs += np.log(confidence).astype(logs.dtype)[:, None]
    return logs
