import numpy as np
import pytest

from surefoot import Scores
from surefoot.estimate.outlook import chances_right, class_outlooks, rows_to_check


@pytest.fixture
def calibrated():
    rng = np.random.default_rng(0)
    scores = Scores.from_logits(rng.normal(0, 2, (40_000, 3)) + np.array([3, 0, -2]))
    return scores, (scores.probabilities.cumsum(axis=1) < rng.random((40_000, 1))).sum(axis=1)


def test_each_class_is_estimated_as_it_turns_out(calibrated):
    scores, truth = calibrated
    for column, outlook in enumerate(class_outlooks(scores, scores.confidence.mean())):
        given, meant = scores.predictions == column, truth == column
        noise = 1.5 / np.sqrt(given.sum())  # three standard errors at most
        assert outlook.predicted == given.sum()
        assert outlook.estimated_count == pytest.approx(meant.sum(), rel=2 * noise)
        assert outlook.precision == pytest.approx(meant[given].mean(), abs=noise)
        assert outlook.recall == pytest.approx(given[meant].mean(), abs=noise)


def test_chances_follow_the_estimate(calibrated):
    assert chances_right(calibrated[0].confidence, 0.6).mean() == pytest.approx(0.6)


def test_the_unchecked_rows_meet_the_target(calibrated):
    scores, truth = calibrated
    check = rows_to_check(scores.confidence, scores.confidence.mean(), 0.95)
    assert (scores.predictions == truth)[~check].mean() == pytest.approx(0.95, abs=0.004)
