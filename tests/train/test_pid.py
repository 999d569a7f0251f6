import math
import random

import pytest

from surefoot.errors import InputError
from surefoot.train.pid import Gains, Law, Memory

WIDE = (1e-12, 1e12)


def betas(law, gaps, elapsed=1.0):
    memory, found = Memory(0.0), []
    for gap in gaps:
        beta, memory = law.step(memory, gap, elapsed)
        found.append(beta)
    return found


def test_the_three_terms_match_their_formula():
    gaps, expected, smoothed = [0.1, 0.05, -0.2, 0.0, 0.3], [], [0.0]
    for count, gap in enumerate(gaps, 1):
        smoothed.append((smoothed[-1] + gap) / 2)
        terms = 2 * smoothed[-1] + 3 * sum(gaps[:count]) + 5 * (smoothed[-1] - smoothed[-2])
        expected.append(math.exp(terms))
    assert betas(Law(Gains(2, 3, 5), WIDE), gaps) == pytest.approx(expected)


def test_more_frequent_updates_do_not_strengthen_the_gains():
    law = Law(Gains(), WIDE)
    often, seldom = betas(law, [0.05] * 100, 0.1)[-1], betas(law, [0.05] * 10)[-1]
    assert often == pytest.approx(seldom, rel=1e-3)


@pytest.mark.parametrize("push", [0.5, -0.5])
def test_time_spent_at_a_bound_is_not_remembered(push):
    law = Law(Gains(), (0.1, 100))
    brief, long = (betas(law, [push] * count + [-push / 5] * 3) for count in (30, 3000))
    assert long[-4] in law.bounds or long[-4] == pytest.approx(100 if push > 0 else 0.1)
    assert long[-3:] == pytest.approx(brief[-3:])
    assert abs(math.log(long[-3] / long[-4])) > 0.5


def test_beta_stays_within_bounds_for_any_gaps():
    draw = random.Random(0)
    for _ in range(50):
        law = Law(Gains().times(10 ** draw.uniform(-2, 4)), (0.5, 30))
        found = betas(law, [draw.uniform(-1, 1) for _ in range(50)], draw.uniform(1e-4, 1))
        assert 0.5 <= min(found) <= max(found) <= 30


@pytest.mark.parametrize(
    ("gains", "bounds"),
    [((-1, 0, 0), WIDE), ((math.nan, 0, 0), WIDE), ((1, 1, 1), (2, 1)), ((1, 1, 1), (0, 1))],
)
def test_bad_settings_are_refused(gains, bounds):
    with pytest.raises(InputError):
        Law(Gains(*gains), bounds)
