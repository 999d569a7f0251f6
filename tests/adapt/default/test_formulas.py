"""The default head's parts, against their formulas written out slowly."""

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from surefoot import InputError
from surefoot._utils.rows import unit
from surefoot.adapt.default import signals, smoother
from surefoot.adapt.default.confidence import probabilities
from surefoot.adapt.default.problem import Rows
from surefoot.adapt.default.readout import Readout
from surefoot.adapt.default.self_training import self_train
from surefoot.adapt.default.weights import Weights, shipped

RANDOM = np.random.default_rng(0)
POINTS = unit(RANDOM.normal(size=(60, 40)))
ZERO_SHOT = RANDOM.normal(size=(60, 3)).astype(np.float32)
LABELS = np.arange(12) % 3


def test_the_smoother_is_ridge_regression_without_a_rows_group():
    groups, labels = np.arange(60) % 25, RANDOM.random((60, 3), np.float32)
    rows = smoother.with_intercept(POINTS)
    found = smoother.Smoother(POINTS, groups, 0.4)(labels)
    for left_out in range(25):
        others = [groups == group for group in range(25) if group != left_out]
        ridge = Ridge(0.4, fit_intercept=False)
        ridge.fit([rows[g].mean(axis=0) for g in others], [labels[g].mean(axis=0) for g in others])
        own = groups == left_out
        np.testing.assert_allclose(found[own], ridge.predict(rows[own]), atol=1e-4)


def test_the_fits_to_the_examples_are_ridge_regressions():
    fit = signals.ExampleFit.fit(POINTS[:12], ZERO_SHOT[:12], LABELS, np.arange(12))
    found, targets = fit.signals(POINTS, ZERO_SHOT), np.eye(3)[LABELS]
    linear = Ridge(signals.LINEAR_PENALTY, fit_intercept=False).fit(POINTS[:12], targets - 1 / 3)
    kernel = KernelRidge(signals.KERNEL_PENALTY, kernel="rbf", gamma=signals.KERNEL_SHARPNESS / 2)
    for name, model in {
        "linear_fit": linear,
        "kernel_fit": kernel.fit(POINTS[:12], targets),
    }.items():
        np.testing.assert_allclose(signals.FIT_UNIT * found[name], model.predict(POINTS), atol=1e-4)


def test_the_readout_gives_fitted_rows_the_logits_that_left_them_out():
    points = unit(np.repeat(POINTS[:20], 3, axis=0) + 0.2 * POINTS)  # bursts of three
    rows = Rows.of(points, np.zeros(60, np.float32), ZERO_SHOT, 12)
    assert len(set(rows.bursts)) == 20
    problem, fit = rows.problem(np.arange(12), LABELS, np.arange(12), None)
    outcome = self_train(problem, shipped().schedule)
    logits, _ = Readout.of(rows, fit, outcome)(points, ZERO_SHOT)
    np.testing.assert_allclose(logits, outcome.logits, atol=0.02)


def test_probabilities_keep_the_order_and_have_the_given_top():
    logits, chances = 3 * RANDOM.normal(size=(200, 6)), RANDOM.uniform(0.2, 0.99, 200)
    found = probabilities(logits, chances)
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(found.max(axis=1), chances, atol=1e-6)
    assert (found.argsort(axis=1)[:, -2:] == logits.argsort(axis=1)[:, -2:]).all()


def test_weights_are_matched_by_name_and_refused_if_one_differs():
    record = shipped().to_record()
    record["chance"]["log_odds"] = dict(reversed(record["chance"]["log_odds"].items()))
    np.testing.assert_allclose(Weights.from_record(record).chance.weights, shipped().chance.weights)
    record["schedule"]["gate"]["bursts"] = record["schedule"]["gate"].pop("burstiness")
    with pytest.raises(InputError, match="burstiness, bursts"):
        Weights.from_record(record)
