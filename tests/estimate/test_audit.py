import numpy as np
import pytest

from surefoot import InputError
from surefoot.estimate import Audit, Auto


@pytest.fixture(scope="module")
def shifted(simulate):
    scores, labels = simulate(3000, offsets=[1.5, 0, 0, 0, -1])
    return scores, scores.predictions == labels, Auto().chances(scores)


def repeated(scores, correct, chances, size=100, answered=100):
    """(3, 500) the value, low and high of as many audits."""
    audits = (Audit.draw(scores, size, chances=chances, seed=seed) for seed in range(500))
    results = (audit.estimate(correct[audit.rows[:answered]]) for audit in audits)
    return np.array([(r.value, r.low, r.high) for r in results]).T


@pytest.mark.parametrize(("size", "answered"), [(100, 100), (400, 30)])
@pytest.mark.parametrize("misled", [False, True])
def test_is_unbiased_and_covers_even_with_wrong_chances(shifted, size, answered, misled):
    scores, correct, chances = shifted
    if misled:
        chances = np.random.default_rng(0).permutation(chances)
    value, low, high = repeated(scores, correct, chances, size, answered)
    assert abs(value.mean() - correct.mean()) < 3 * value.std() / 500**0.5
    assert np.mean((low <= correct.mean()) & (correct.mean() <= high)) >= 0.86


def test_beats_a_uniform_sample_half_as_large_again(shifted):
    scores, correct, chances = shifted
    assert repeated(scores, correct, chances)[0].var() < correct.var() / 150


def test_the_interval_narrows_and_closes_on_the_last_row(shifted):
    scores, correct, _ = shifted
    audit = Audit.draw(scores[:300], 1000)
    assert sorted(audit.rows) == list(range(300))
    results = [audit.estimate(correct[audit.rows[:count]]) for count in (1, 10, 60, 250, 300)]
    assert (np.diff([result.high - result.low for result in results]) < 0).all()
    assert results[-1].low == results[-1].high == pytest.approx(correct[:300].mean())


@pytest.mark.parametrize("size", [1, 2, 150, 290])
def test_rows_are_distinct_and_stand_for_all(shifted, size):
    audit = Audit.draw(shifted[0][:300], size)
    assert len(set(audit.rows)) == size
    assert audit.weights.mean() == pytest.approx(1)
    assert (Audit.draw(shifted[0][:300], size).rows == audit.rows).all()


def test_no_errors_seen_is_not_certainty(simulate):
    result = Audit.draw(simulate(5000, margin=6)[0], 100).estimate([True] * 100)
    assert result.value > 0.995
    assert 0.9 < result.low < 0.98


def test_passing_over_the_wrong_rows_does_not_fool_the_interval(shifted):
    scores, correct, chances = shifted
    audit = Audit.draw(scores, 200, chances=chances)
    result = audit.estimate([True if right else None for right in correct[audit.rows]])
    assert result.low < correct.mean() < result.high


def test_rows_without_weights(shifted):
    scores, _, chances = shifted
    drawn = Audit.draw(scores, 50, chances=chances)
    assert (Audit.of_rows(scores, np.sort(drawn.rows), chances).weights == drawn.weights).all()
    assert (Audit.of_rows(scores, np.arange(50), chances).weights == 1).all()
    with pytest.raises(InputError, match="far less confident"):
        Audit.of_rows(scores, scores.confidence.argsort()[:50], chances)


def test_bad_sizes(shifted):
    with pytest.raises(InputError, match="at least 1 row"):
        Audit.draw(shifted[0], 0)
    for answers in ([], [True] * 6):
        with pytest.raises(InputError, match="answers for 5"):
            Audit.draw(shifted[0], 5).estimate(answers)
