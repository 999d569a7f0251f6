import numpy as np
import pytest
from made_scores import calibrated, overconfident
from scipy.stats import norm
from sklearn import metrics as peer

from surefoot import Scores, metrics


@pytest.mark.parametrize("classes", [3, 60])
def test_proper_scores_against_scikit_learn(classes):
    p, y = overconfident(1000, classes)
    p[0] = np.arange(classes) == (y[0] + 1) % classes  # a label of probability 0
    scores, known = Scores.from_probabilities(p), np.arange(classes)
    assert metrics.accuracy(scores, y) == peer.accuracy_score(y, p.argmax(axis=1))
    assert metrics.nll(scores, y) == pytest.approx(peer.log_loss(y, p, labels=known), abs=1e-9)
    assert metrics.brier(scores, y) == pytest.approx(peer.brier_score_loss(y, p, labels=known))


def test_smooth_ece_equals_its_own_bandwidth():
    logits, y = calibrated(400)
    scores = Scores.from_logits(logits)
    found, sure = metrics.smooth_ece(scores, y), scores.confidence
    grid = (np.arange(2000)[:, None] + 0.5) / 2000
    kernel = sum(norm.pdf(grid, centre, found) for centre in (sure, -sure, 2 - sure))
    residuals = sure - (scores.predictions == y)
    assert np.abs(kernel @ residuals).mean() / len(y) == pytest.approx(found, abs=1e-5)


def test_risk_and_coverage_against_the_formula_with_ties():
    p, y = overconfident(300)
    sure, right = p.max(axis=1).round(1), p.argmax(axis=1) == y
    curve = metrics.risk_coverage(metrics.Outcomes.from_arrays(sure, right))
    np.testing.assert_array_equal(curve.thresholds, np.unique(sure)[::-1])
    np.testing.assert_allclose(curve.coverage, [np.mean(sure >= t) for t in curve.thresholds])
    np.testing.assert_allclose(curve.risk, [1 - right[sure >= t].mean() for t in curve.thresholds])
    assert curve.aurc == pytest.approx(np.mean([1 - right[sure >= t].mean() for t in sure]))


def test_a_threshold_meets_its_target_on_new_rows():
    logits, labels = calibrated(100_000)
    scores = Scores.from_logits(logits)
    sure, right = scores.confidence, scores.predictions == labels
    met = []
    for start in range(0, 100_000, 1000):
        rows = slice(start, start + 1000)
        found = metrics.threshold_for_accuracy(scores[rows], labels[rows], 0.85)
        assert found.coverage == np.mean(sure[rows] >= found.confidence) > 0
        met.append(right[sure >= found.confidence].mean() >= 0.85)
    assert np.mean(met) >= 0.9


def test_an_unreachable_target_accepts_nothing():
    seen = metrics.Outcomes.from_arrays([0.9] * 5, [True] * 5)
    assert metrics.threshold_for_accuracy(seen, target=0.99).confidence == np.inf
    assert metrics.threshold_for_accuracy(seen, target=0.99, level=0.5).confidence == 0.9
