import numpy as np
import pytest

from surefoot import Scores
from surefoot.estimate import Audit, Estimate, Outlook
from surefoot.estimate.chances import chances_by_class, chances_right
from surefoot.estimate.effort import efforts
from surefoot.estimate.outlook import class_outlooks, safe_rows_to_check


def around(value, margin=0.0):
    return Estimate(value, value - margin, value + margin)


def width(interval):
    return interval.high - interval.low


@pytest.fixture
def calibrated():
    rng = np.random.default_rng(0)
    scores = Scores.from_logits(rng.normal(0, 2, (40_000, 3)) + np.array([3, 0, -2]))
    return scores, (scores.probabilities.cumsum(axis=1) < rng.random((40_000, 1))).sum(axis=1)


def test_each_class_is_estimated_as_it_turns_out(calibrated):
    scores, truth = calibrated
    for column, outlook in enumerate(class_outlooks(scores, around(scores.confidence.mean()))):
        given, meant = scores.predictions == column, truth == column
        noise = 1.5 / np.sqrt(given.sum())  # three standard errors at most
        assert outlook.predicted == given.sum()
        assert outlook.estimated_count == pytest.approx(meant.sum(), rel=2 * noise)
        assert outlook.precision == pytest.approx(meant[given].mean(), abs=noise)
        assert outlook.recall == pytest.approx(given[meant].mean(), abs=noise)


def test_chances_follow_the_estimate(calibrated):
    assert chances_right(calibrated[0].confidence, 0.6).mean() == pytest.approx(0.6)


def test_chances_follow_each_class(calibrated):
    scores, _ = calibrated
    chances = chances_by_class(scores.confidence, scores.predictions, np.array([0.9, 0.2, 0.5]))
    assert [chances[scores.predictions == k].mean() for k in range(3)] == pytest.approx(
        [0.9, 0.2, 0.5]
    )


def test_the_unchecked_rows_meet_the_target_at_the_low_end(calibrated):
    scores, truth = calibrated
    right = scores.predictions == truth
    check = safe_rows_to_check(scores.confidence, around(right.mean() + 0.05, 0.05), 0.95)
    assert 0.95 < right[~check].mean() < 0.98
    check = safe_rows_to_check(scores.confidence, around(right.mean()), 0.95)
    assert right[~check].mean() == pytest.approx(0.95, abs=0.004)


def test_the_threshold_selects_the_rows_that_were_counted(calibrated):
    scores, _ = calibrated
    given = scores.scaled(0.3).confidence
    for effort in efforts(Outlook.of(scores, around(0.85, 0.02)), given, 0.97):
        assert 0 < effort.rows == np.count_nonzero(given < effort.threshold)


def test_class_intervals_cover_when_whole_classes_go_wrong():
    covered = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        scores = Scores.from_logits(rng.normal(0, 2.5, (1500, 6)))
        chances = chances_by_class(scores.confidence, scores.predictions, rng.uniform(0.3, 0.9, 6))
        other = (scores.predictions + rng.integers(1, 6, 1500)) % 6
        truth = np.where(rng.random(1500) < chances, scores.predictions, other)
        for k, one in enumerate(class_outlooks(scores, around(0.6, 0.15))):
            given, meant = scores.predictions == k, truth == k
            for interval, value in (
                (one.count_interval, meant.sum()),
                (one.precision_interval, meant[given].mean()),
                (one.recall_interval, given[meant].mean()),
            ):
                covered.append(interval.low <= value <= interval.high)
    assert np.mean(covered) > 0.88


def test_no_class_is_surer_than_the_accuracy_allows(calibrated):
    scores, _ = calibrated
    largest = class_outlooks(scores, around(0.6, 0.2))[0]
    assert width(largest.precision_interval) > 0.36


def test_labelled_rows_are_certain(calibrated):
    scores = calibrated[0][:2000]
    labelled = scores.predictions == 1
    outlook = Outlook.of(scores, around(0.7, 0.1), labelled)
    assert outlook.chances.mean() == pytest.approx(0.7)
    assert outlook.classes[1].precision_interval.low == 1
    assert outlook.classes[1].count_interval.low >= labelled.sum()
    assert not outlook.to_check(0.99)[labelled].any()
    for one in class_outlooks(scores, around(1.0), np.ones(2000, bool)):
        assert one.count_interval.low == one.count_interval.high == one.predicted


def test_an_audit_finds_the_class_that_is_wrong_and_narrows_the_intervals(calibrated):
    scores, truth = calibrated[0][:5000], calibrated[1][:5000].copy()
    truth[scores.predictions == 1] = 2
    before = Outlook.of(scores, around(0.8, 0.15))
    audit = Audit.draw(scores, 300, chances=before.chances)
    accuracy = audit.estimate((scores.predictions == truth)[audit.rows])
    after = before.audited(audit.rows, truth[audit.rows], accuracy)
    assert after.classes[1].precision < 0.2 < 0.6 < before.classes[1].precision
    assert after.classes[2].estimated_count == pytest.approx(np.sum(truth == 2), rel=0.3)
    assert width(after.classes[0].recall_interval) < width(before.classes[0].recall_interval)
    assert (
        width(after.classes[0].precision_interval) < width(before.classes[0].precision_interval) / 2
    )
