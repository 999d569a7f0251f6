import numpy as np
import pytest

from surefoot import Scores
from surefoot.estimate import Estimate
from surefoot.estimate.missed import Discards

NARROW, WIDE = Estimate(0.9, 0.89, 0.91), Estimate(0.7, 0.5, 0.9)


def scores_of(chances):
    return Scores.from_probabilities(np.c_[1 - np.array(chances), chances])


def test_the_missed_share_is_expected_misses_over_all_that_is_expected():
    discards = Discards.of(scores_of([0.9, 0.8, 0.2, 0.1]), 0, NARROW)
    assert discards.missed().value == pytest.approx(0.3 / 2)
    assert discards.missed(np.array([0, 0, 1, 0], bool)).value == pytest.approx(0.1 / 2)


def test_a_burst_counts_once_and_only_if_it_is_wholly_discarded():
    bursts, chances = np.array([1, 1, 2, 2, 3]), [0.9, 0.4, 0.1, 0.05, 0]
    discards = Discards.of(scores_of(chances), 0, NARROW, np.arange(5) == 4, bursts)
    assert discards.missed().value == pytest.approx(0.1 / 1.0)
    assert discards.to_check(1).tolist() == [False, False, True, True, False]


@pytest.mark.parametrize("seed", range(8))
def test_calibrated_chances_meet_the_target_and_more_doubt_checks_more(seed):
    rng = np.random.default_rng(seed)
    chances = rng.beta(0.15, 0.6, 3000)
    true, scores = rng.random(3000) < chances, scores_of(chances)
    discards = Discards.of(scores, 0, NARROW)
    check = discards.to_check(0.95)
    lost = np.mean(((chances < 0.5) & ~check)[true])
    assert discards.missed(check).low <= lost <= discards.missed(check).high <= 0.05
    assert chances[check].max() <= 0.5
    assert check.sum() < Discards.of(scores, 0, WIDE).to_check(0.95).sum() < np.sum(chances < 0.5)


def test_nothing_discarded_is_nothing_missed():
    discards = Discards.of(scores_of([0.9, 0.8]), 0, WIDE)
    assert (discards.missed(), discards.to_check(1).any()) == (Estimate(0, 0, 0), False)
