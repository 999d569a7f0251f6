"""Platt scaling (Platt 1999), one class against the rest, for all classes at once."""

import numpy as np

from surefoot._utils.rows import column_dots, flat_cells, normalise, row_sums
from surefoot.calibrate.base import ChunkCalibrator
from surefoot.calibrate.temperature import fit_temperature
from surefoot.scores import Scores

LOG_ODDS_LIMIT = 80.0  # exp of it still fits float32
RIDGE = 1e-6  # times the curvature: tied scores leave the slope undetermined
CLOSE_ENOUGH = 1e-3  # Newton decrement, in nats over all rows; the last step squares it
MAX_STEPS = 50


class Platt(ChunkCalibrator):
    """A sigmoid of each class's log-odds, fitted to Platt's softened targets, then normalised.

    The log-odds are taken after temperature scaling. With two classes that changes nothing.

    Attributes:
        slopes_, offsets_: (C,) each class's sigmoid.
    """

    name = "platt"
    stored = ("temperature_", "slopes_", "offsets_")
    temperature_: float
    slopes_: np.ndarray
    offsets_: np.ndarray

    def _fit(self, scores: Scores, labels: np.ndarray) -> None:
        self.temperature_ = fit_temperature(scores, labels)
        positives = np.bincount(labels, minlength=scores.n_classes)
        targets = (positives + 1) / (positives + 2), 1 / (len(scores) - positives + 2)
        trial = np.stack([np.ones(scores.n_classes), np.zeros(scores.n_classes)])
        trial[:, positives == 0] = [[0], [-np.log(len(scores) + 1)]]  # their exact solution
        best, lowest, step = trial, np.full(scores.n_classes, np.inf), np.zeros_like(trial)
        for _ in range(MAX_STEPS):
            loss, *derivatives = self._sums(scores, labels, trial, *targets)
            newton, decrement = _newton_step(*derivatives)
            better = (loss <= lowest) | (decrement < 1)  # near the end, losses differ by rounding
            best, lowest = np.where(better, trial, best), np.where(better, loss, lowest)
            step = np.where(better, newton, step / 4)
            trial = best + step
            if decrement.max() < CLOSE_ENOUGH:
                best = trial
                break
        self.slopes_, self.offsets_ = best

    def _probabilities(self, chunk: Scores) -> np.ndarray:
        against = _linear(self._log_odds(chunk), -self.slopes_, -self.offsets_)
        np.exp(_limited(against), out=against)
        against += 1
        return normalise(np.reciprocal(against, out=against))

    def _sums(
        self, scores: Scores, labels: np.ndarray, line: np.ndarray, yes: np.ndarray, no: np.ndarray
    ) -> np.ndarray:
        """Each class's loss, two first derivatives and three second derivatives."""

        def terms(chunk: Scores, rows: slice) -> np.ndarray:
            x, own = self._log_odds(chunk), labels[rows]
            own_x = x.ravel("A")[flat_cells(x, own)]
            rest = _linear(x, *line)
            beyond = 0  # softplus is a straight line there
            if rest.max() > LOG_ODDS_LIMIT:
                beyond = np.maximum(rest - LOG_ODDS_LIMIT, 0).sum(axis=0)
            odds = np.exp(_limited(rest))
            np.add(odds, 1, out=rest)
            softplus = np.log(rest).sum(axis=0) + beyond
            np.reciprocal(rest, out=rest)
            fitted = np.multiply(odds, rest, out=odds)
            weight = np.multiply(rest, fitted, out=rest)
            target = no * len(x) + (yes - no) * np.bincount(own, minlength=len(no))
            target_x = no * x.sum(axis=0) + (yes - no) * np.bincount(own, own_x, len(no))
            loss = softplus - line[0] * target_x - line[1] * target
            gradient = column_dots(fitted, x) - target_x, fitted.sum(axis=0) - target
            offset_offset = weight.sum(axis=0)
            weight *= x
            curvature = column_dots(weight, x), weight.sum(axis=0), offset_offset
            return np.stack([loss, *gradient, *curvature])

        return scores.sum_chunks(terms)

    def _log_odds(self, chunk: Scores) -> np.ndarray:
        logs = chunk.scaled(self.temperature_).shifted_logits()
        weights = np.exp(logs)
        top = flat_cells(weights, chunk.predictions)
        # 1 − p loses every digit for the top class, so its baselines are summed without it.
        weights.ravel("A")[top] = 0
        baselines = row_sums(weights)
        np.subtract(baselines[:, None] + 1, weights, out=weights)
        weights.ravel("A")[top] = np.maximum(baselines, np.exp(-LOG_ODDS_LIMIT))
        logs -= np.log(weights, out=weights)
        return np.maximum(logs, -LOG_ODDS_LIMIT, out=logs)


def _linear(x: np.ndarray, slopes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    result = x * slopes.astype(x.dtype)
    result += offsets.astype(x.dtype)
    return result


def _limited(log_odds: np.ndarray) -> np.ndarray:
    return log_odds.clip(-LOG_ODDS_LIMIT, LOG_ODDS_LIMIT, out=log_odds)


def _newton_step(
    slope: np.ndarray, offset: np.ndarray, aa: np.ndarray, ab: np.ndarray, bb: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    ridge = RIDGE * (aa + bb) + 1e-12
    aa, bb = aa + ridge, bb + ridge
    step = np.stack([ab * offset - bb * slope, ab * slope - aa * offset]) / (aa * bb - ab * ab)
    return step, -(step[0] * slope + step[1] * offset)
