"""Each calibrator against its formula or a peer."""

import numpy as np
import pytest
from made_scores import calibrated, drawn_from, overconfident
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax, logit, softmax
from scipy.stats import norm
from sklearn.isotonic import IsotonicRegression

from surefoot import InputError, Scores, calibrate, metrics

pytestmark = pytest.mark.filterwarnings("error")
P, Y = overconfident(1500, 3)
SCORES, HOT = Scores.from_probabilities(P), np.eye(3)[Y]


def normalised(weights):
    return weights / weights.sum(axis=1, keepdims=True)


def supported(rates):
    return np.clip(rates, 1 / (len(Y) + 2) / 2, 1 - 1 / (len(Y) + 2))


@pytest.mark.parametrize("factor", [1e-3, 0.1, 1, 10, 1e3])
@pytest.mark.parametrize("rows", [1000, 10_000])
def test_the_temperature_minimises_nll(factor, rows):
    logits, y = calibrated(rows)
    best = minimize_scalar(
        lambda t: -log_softmax(logits / t, axis=1)[np.arange(rows), y].mean(), (0.8, 1.2)
    )
    found = calibrate.Temperature().fit(Scores.from_logits(factor * logits), y).temperature_
    assert found == pytest.approx(factor * best.x, rel=1e-6)
    assert found == pytest.approx(factor, rel=0.1)


def test_scores_worse_than_chance_keep_a_positive_temperature():
    logits, y = calibrated()
    assert 100 < calibrate.Temperature().fit(Scores.from_logits(-logits), y).temperature_ < np.inf


@pytest.mark.parametrize(
    ("name", "distort"),
    [
        ("bias-corrected", lambda logs: 2 * logs + [3, 0, -3]),
        ("vector", lambda logs: 2 * logs + [3, 0, -3]),
        ("spline", lambda logs: np.where(logs > -2, logs, 3 * logs + 4)),
    ],
)
def test_scaling_undoes_its_kind_of_fault_and_auto_sees_it(name, distort):
    logits, y = calibrated(20_000, 3)
    scores = Scores.from_logits(distort(log_softmax(logits, axis=1)))
    best = metrics.nll(Scores.from_logits(logits), y)
    lost = {
        method: metrics.nll(calibrate.create(method).fit(scores, y).transform(scores), y) - best
        for method in (name, "auto", "temperature")
    }
    assert max(lost[name], lost["auto"]) < 0.15 * lost["temperature"]


def test_vector_scaling_finds_a_slope_for_each_class():
    logs, slopes = log_softmax(calibrated(40_000, 3)[0], axis=1), np.array([0.5, 1, 2])
    scores = Scores.from_logits(logs)
    found = calibrate.Vector().fit(scores, drawn_from(logs * slopes, 1)).transform(scores)
    assert np.abs(found.probabilities - softmax(logs * slopes, axis=1)).mean() < 0.015


@pytest.mark.parametrize("name", ["temperature", "spline", "multiclass-isotonic"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_predictions_never_change(name, dtype):
    scores = Scores.from_probabilities(P.astype(dtype))
    found = calibrate.create(name).fit(scores[:60], Y[:60]).transform(scores)
    np.testing.assert_array_equal(found.predictions, scores.predictions)


def test_platt_against_the_formula():
    fitted = calibrate.Platt().fit(SCORES, Y)
    odds, columns = logit(SCORES.scaled(fitted.temperature_).probabilities), []
    for x, hot in zip(odds.T, HOT.T, strict=True):
        target = np.where(hot, (hot.sum() + 1) / (hot.sum() + 2), 1 / (len(Y) - hot.sum() + 2))

        def loss(line, x=x, target=target):
            z = line[0] * x + line[1]
            return np.mean(np.logaddexp(0, z) - target * z)

        slope, offset = minimize(loss, [1, 0], tol=1e-9).x
        columns.append(expit(slope * x + offset))
    expected = normalised(np.transpose(columns))
    np.testing.assert_allclose(fitted.transform(SCORES).probabilities, expected, atol=1e-6)


def test_histogram_against_the_formula():
    bins = (P * 10).astype(int)
    rates = [[HOT[bins[:, k] == b, k].mean() for k, b in enumerate(row)] for row in bins[:200]]
    found = calibrate.Histogram().fit(SCORES, Y).transform(SCORES[:200]).probabilities
    np.testing.assert_allclose(found, normalised(supported(np.array(rates))))


@pytest.mark.parametrize("decimals", [2, 12])
def test_isotonic_against_scikit_learn(decimals):
    p, new = (0.97 * P + 0.01).round(decimals), 0.97 * overconfident(500, 3, seed=1)[0] + 0.01
    known, scores = Scores.from_probabilities(p), Scores.from_probabilities(new)

    def peer(x, hot, at):
        return supported(IsotonicRegression(out_of_bounds="clip").fit(x, hot).predict(at))

    each = np.transpose([peer(p[:, k], HOT[:, k], new[:, k]) for k in range(3)])
    shared = peer(p.ravel(), HOT.ravel(), new.ravel()).reshape(new.shape)
    for name, expected in (("isotonic", each), ("multiclass-isotonic", shared)):
        found = calibrate.create(name).fit(known, Y).transform(scores).probabilities
        np.testing.assert_allclose(found, normalised(expected), atol=1e-6)


def test_density_ratio_against_the_formula():
    right, sure = SCORES.predictions == Y, SCORES.confidence
    near = np.random.default_rng(0).normal(size=len(Y)) + right

    def density(rows):
        kernels = [
            norm.pdf(axis[:300, None], axis[rows], 1.06 * axis[rows].std() * rows.sum() ** (-1 / 6))
            for axis in (sure, near)
        ]
        return np.prod(kernels, axis=0).sum(axis=1)

    fitted = calibrate.DensityRatio().fit(SCORES, Y, proximity=near)
    found = fitted.transform(SCORES[:300], proximity=near[:300]).probabilities
    expected = density(right) / (density(right) + density(~right))
    np.testing.assert_allclose(found[np.arange(300), SCORES.predictions[:300]], expected, atol=5e-3)
    with pytest.raises(InputError, match="fitted with proximity"):
        fitted.transform(SCORES)


def test_prior_shift_finds_the_new_mix_and_applies_bayes_rule():
    logits, y = calibrated(30_000, 3)
    scores = Scores.from_logits(logits, ["a", "b", "c"])
    fitted = calibrate.PriorShift().fit(scores, y)
    kept = np.random.default_rng(5).random(len(y)) < np.array([1, 0.2, 0.05])[y]
    shares, target = np.bincount(y[kept]) / kept.sum(), scores[kept].reordered([2, 0, 1])
    np.testing.assert_allclose(fitted.adapt(target).prior_, shares, atol=0.02)
    found = fitted.adapt(target, prior=shares[[2, 0, 1]]).transform(scores).probabilities
    assert np.abs(found - normalised(scores.probabilities * shares)).mean() < 0.01


def test_auto_keeps_temperature_on_few_rows_and_where_it_is_right():
    few = calibrate.Auto().fit(SCORES[:100], Y[:100])
    assert (few.chosen_.name, few.losses_) == ("temperature", {})
    many = calibrate.Auto().fit(SCORES, Y)
    assert many.chosen_.name == "temperature"
    assert len(many.losses_) == 4


def test_auto_beats_temperature_on_published_predictions(shared_data):
    found = {"auto": [], "temperature": []}
    for path in (shared_data / "predictions").glob("*_probabilities.npy"):
        scores = Scores.from_probabilities(np.load(path))
        y = np.load(str(path).replace("_probabilities", "_labels"))
        for name, results in found.items():
            after = calibrate.create(name).fit(scores[::2], y[::2]).transform(scores[1::2])
            results.append([metrics.nll(after, y[1::2]), metrics.ece(after, y[1::2])])
    assert (np.mean(found["auto"], axis=0) < np.mean(found["temperature"], axis=0)).all()
