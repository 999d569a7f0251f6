import numpy as np
import pytest
from made_scores import calibrated, overconfident
from scipy.spatial.distance import cdist
from sklearn.calibration import calibration_curve

from surefoot import InputError, Scores, metrics

P, Y = overconfident()
SCORES, SURE, RIGHT = Scores.from_probabilities(P), P.max(axis=1), P.argmax(axis=1) == Y


def terms(sure, right, index):
    return [np.mean(index == b) * abs((sure - right)[index == b].mean()) for b in set(index)]


def test_a_confidence_of_one_is_in_the_last_bin():
    scores = Scores.from_probabilities([[0.95, 0.05], [1, 0]])
    assert metrics.ece(scores, [0, 1], bins=10) == pytest.approx(0.475)


def test_a_confidence_on_an_edge_is_in_the_bin_above():
    seen = metrics.Outcomes.from_arrays(np.arange(100) / 100, np.ones(100))
    assert [row.rows for row in metrics.reliability(seen, bins=100)] == [1] * 100


@pytest.mark.parametrize(("metric", "norm"), [(metrics.ece, "l1"), (metrics.mce, "max")])
def test_against_torchmetrics(metric, norm):
    torch, peer = pytest.importorskip("torch"), pytest.importorskip("torchmetrics.functional")
    expected = peer.calibration_error(
        torch.tensor(P), torch.tensor(Y), "multiclass", 15, norm, num_classes=5
    )
    assert metric(SCORES, Y) == pytest.approx(expected.item(), abs=1e-6)


@pytest.mark.parametrize(("binning", "strategy"), [("width", "uniform"), ("mass", "quantile")])
def test_the_table_against_scikit_learn(binning, strategy):
    table = metrics.reliability(SCORES, Y, 10, binning=binning)
    expected = calibration_curve(RIGHT, SURE, n_bins=10, strategy=strategy)
    np.testing.assert_allclose([(b.accuracy, b.confidence) for b in table], np.transpose(expected))


def test_against_the_formulas():
    by_width = terms(SURE, RIGHT, (SURE * 15).astype(int))
    by_mass = terms(SURE, RIGHT, SURE.argsort().argsort() // 200)
    assert metrics.weighted_mce(SCORES, Y) == pytest.approx(max(by_width))
    assert metrics.ece(SCORES, Y, 10, binning="mass") == pytest.approx(sum(by_mass))
    assert metrics.signed_gap(SCORES, Y) == pytest.approx(SURE.mean() - RIGHT.mean())


@pytest.mark.parametrize("classes", [2, 5, 60])
def test_classwise_against_the_formula(classes):
    p, y = overconfident(500, classes)
    each = [sum(terms(p[:, k], y == k, (p[:, k] * 15).astype(int))) for k in range(classes)]
    assert metrics.classwise_ece(Scores.from_probabilities(p), y) == pytest.approx(np.mean(each))


def test_piece_against_the_formula():
    points = np.random.default_rng(0).normal(size=(len(Y), 3))
    near = np.exp(-np.sort(cdist(points, points), axis=1)[:, 1:6].mean(axis=1))
    np.testing.assert_allclose(metrics.proximity(points), near)
    index = near.argsort().argsort() // 200 * 10 + (SURE * 10).astype(int)
    expected = sum(terms(SURE, RIGHT, index))
    assert metrics.piece(SCORES, Y, proximity=near) == pytest.approx(expected)


def test_ties_share_an_equal_mass_bin_in_any_row_order():
    right = np.arange(100) < 70
    for order in (right, np.random.default_rng(0).permutation(right)):
        seen = metrics.Outcomes.from_arrays(np.full(100, 0.8), order)
        assert metrics.ece(seen, binning="mass") == pytest.approx(0.1)
        assert len(metrics.reliability(seen, binning="mass")) == 1


def test_a_calibrated_model_shows_the_ece_of_chance_and_debiasing_lowers_it():
    found = []
    for seed in range(150):
        logits, labels = calibrated(500, seed=seed)
        scores = Scores.from_logits(logits)
        measured = metrics.ece(scores, labels), metrics.debiased_ece(scores, labels)
        found.append((metrics.ece_if_calibrated(scores), *measured))
    chance, plain, debiased = np.mean(found, axis=0)
    assert chance == pytest.approx(plain, rel=0.06)
    assert debiased < 0.7 * plain


def test_debiasing_against_a_simulation():
    table = metrics.reliability(SCORES, Y)
    rows, sure, right = np.transpose([(b.rows, b.confidence, b.accuracy) for b in table])
    spread = np.sqrt(right * (1 - right) / rows)
    redrawn = np.random.default_rng(0).normal(right, spread, (50_000, len(rows)))
    expected = 2 * metrics.ece(SCORES, Y) - (np.abs(redrawn - sure) @ rows).mean() / len(Y)
    assert metrics.debiased_ece(SCORES, Y) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("bins", [0, 2.5, 10**6])
def test_bad_bins_are_refused(bins):
    with pytest.raises(InputError, match="number of bins"):
        metrics.ece(SCORES, Y, bins)


def test_a_bare_array_is_refused_rather_than_guessed():
    with pytest.raises(InputError, match="from_logits"):
        metrics.ece(P, Y)
