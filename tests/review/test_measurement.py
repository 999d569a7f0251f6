import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest, norm

from surefoot.review.measurement import (
    PRIOR,
    OpenRows,
    Trials,
    mean_log_odds,
    measure_accuracy,
    measure_missed,
)


def audit(confidence, right, rows, drawn=True):
    """Trials of one classifier, and its other rows."""
    level, count = mean_log_odds(confidence), len(rows)
    same = np.zeros(count), np.full(count, level), np.broadcast_to(drawn, count)
    rest = np.delete(confidence, rows)
    return Trials(np.zeros(count), confidence[rows], right[rows].astype(float), *same), OpenRows(
        0 * rest, rest, 0, level, len(rest)
    )


def overconfident(seed, shift, count=3000):
    random = np.random.default_rng(seed)
    log_odds = random.normal(2, 1.5, count)
    return expit(log_odds), random.random(count) < expit(0.6 * log_odds - shift), random


def test_it_matches_the_posterior_on_a_grid():
    confidence, right, _ = overconfident(0, 1)
    trials, rows = audit(confidence, right, np.arange(80))
    a, b = (values[..., None] for values in np.meshgrid(*2 * [np.linspace(-2.5, 2.5, 151)]))

    def chances(confidence):
        x = logit(confidence).clip(-5, 5) - PRIOR.centre
        return expit(PRIOR.centre + a + (PRIOR.slope + b / 3) * x)

    stated = chances(trials.confidence)
    density = np.where(trials.right, stated, 1 - stated).prod(axis=-1)
    density *= norm.pdf(a[..., 0], 0, np.hypot(PRIOR.shift_spread, PRIOR.class_spread))
    density *= norm.pdf(b[..., 0] / 3, 0, PRIOR.slope_spread)
    accuracy = chances(np.quantile(rows.confidence, np.arange(0.005, 1, 0.01))).mean(axis=-1)
    slow = np.quantile(accuracy, [0.5, 0.05, 0.95], weights=density, method="inverted_cdf")
    assert list(measure_accuracy(trials, rows)[0].bounds().values()) == pytest.approx(
        slow, abs=0.012
    )


@pytest.mark.parametrize("shift", [-1, 1, 2.5])
def test_an_audit_narrows_and_holds_whatever_the_classifier_claims(shift):
    held, widths = [], []
    for seed in range(60):
        confidence, right, _ = overconfident(seed, shift)
        few, many = (
            measure_accuracy(*audit(confidence, right, np.arange(n)))[0] for n in (30, 300)
        )
        held += [
            few.low <= right[30:].mean() <= few.high,
            many.low <= right[300:].mean() <= many.high,
        ]
        widths.append((many.high - many.low) / (few.high - few.low))
    assert np.mean(held) >= 0.8
    assert np.mean(widths) < 0.45


def test_random_draws_outweigh_chosen_questions_that_mislead():
    confidence, right, _ = overconfident(0, 0.5)
    rows = np.r_[:400, 400 + np.flatnonzero(right[400:])[:200]]
    estimate, _ = measure_accuracy(*audit(confidence, right, rows, np.arange(600) < 400))
    assert estimate.low <= right.mean()
    assert estimate.value < right.mean() + 0.06


def test_skipping_the_mistakes_widens_the_interval_to_the_truth():
    held = []
    for seed in range(40):
        confidence, right, random = overconfident(seed, 1)
        trials, rows = audit(confidence, right, np.arange(100))
        trials.right[(trials.right == 0) & (random.random(100) < 0.6)] = np.nan
        estimate, _ = measure_accuracy(trials, rows)
        held.append(estimate.low <= right[100:].mean() <= estimate.high)
    assert np.mean(held) >= 0.85


def test_a_target_just_above_the_truth_is_seldom_reached_by_looking_often():
    reached = []
    for seed in range(40):
        confidence, right, _ = overconfident(seed, 0)
        floors = (
            measure_accuracy(*audit(confidence, right, np.arange(n)))[1] for n in range(10, 300, 12)
        )
        reached.append(max(floors) > right.mean())
    assert np.mean(reached) <= 0.1


def test_a_refit_that_only_sounds_surer_is_not_believed():
    confidence, right, _ = overconfident(0, 2)
    trials, rows = audit(confidence, right, np.arange(200))
    surer = expit(logit(rows.confidence) + 1.5)
    after, _ = measure_accuracy(
        trials, OpenRows(rows.predicted, surer, 3, mean_log_odds(surer), rows.independent)
    )
    assert after.low <= right.mean()
    assert after.value < right.mean() + 0.15


def test_the_missed_share_rests_on_an_exact_binomial_interval():
    hits = np.r_[np.ones(3), np.zeros(97)]
    rate = np.array([0.03, *binomtest(3, 100).proportion_ci(0.9)])
    estimate, ceiling = measure_missed(hits, 1000, 200)
    assert list(estimate.bounds().values()) == pytest.approx(1000 * rate / (200 + 1000 * rate))
    skipped, _ = measure_missed(np.r_[hits, np.nan], 1000, 200)
    assert skipped.value == estimate.value < estimate.high < min(skipped.high, ceiling)
    assert measure_missed(hits[:0], 0, 200)[1] == 0
    assert measure_missed(hits[:0], 1000, 200)[0].high == pytest.approx(1000 / 1200)
