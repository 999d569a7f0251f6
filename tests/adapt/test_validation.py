"""Validation by matched distance, and the estimates of every head that rest on it."""

import numpy as np
import pytest
from scipy import stats

from surefoot._utils.rows import unit
from surefoot.adapt import Task
from surefoot.adapt.neighbours import bursts_of, nearest
from surefoot.adapt.validation import Validation, matched_groups, shift_log_prior
from surefoot.classifier.methods import create_head

WIDTH = 64


def frames(scenes, each, random):
    """Near-identical frames of each scene."""
    rows = np.repeat(scenes, each, axis=0)
    return np.float32(rows + 0.2 * random.normal(size=rows.shape))


def test_nearest_is_a_sort_and_bursts_are_scenes():
    random = np.random.default_rng(0)
    points = unit(frames(random.normal(size=(10, WIDTH)), 15, random))
    assert (nearest(points, points, 4)[0] == np.argsort(-points @ points.T)[:, :4]).all()
    assert (bursts_of(points)[1] == np.arange(150) // 15).all()


def test_frames_are_held_out_together_only_if_the_pool_is_from_other_scenes():
    random = np.random.default_rng(0)
    scenes, labels = random.normal(size=(6, WIDTH)), np.arange(30) // 15
    examples = unit(frames(scenes, 5, random) + 0.2 * random.normal(size=(30, WIDTH)))

    def groups_for(pool):
        return matched_groups(examples, labels, np.arange(30), unit(pool))

    assert len(set(groups_for(frames(scenes, 20, random)))) > 24
    assert (groups_for(random.normal(size=(100, WIDTH))) == np.arange(30) // 5).all()


def test_without_evidence_the_shift_has_its_prior():
    shifts = Validation.none().shift_range(np.zeros(0), 0.5)
    np.testing.assert_allclose(shifts, stats.t(6, scale=0.5).ppf([0.05, 0.5, 0.95]), atol=0.01)
    assert shift_log_prior(0.5).max() == 0


@pytest.mark.parametrize("method", ["auto", "linear-probe", "proker", "gda"])
@pytest.mark.parametrize("has_pool", [True, False])
def test_examples_from_a_few_bursts_give_no_high_claim(method, has_pool):
    """Scenes say nothing of the class, yet every frame has near copies with its label."""
    random = np.random.default_rng(0)
    examples = {"embedding": frames(random.normal(size=(8, WIDTH)), 8, random)}
    images = {"embedding": frames(random.normal(size=(80, WIDTH)), 6, random)}
    pool = {"embedding": images["embedding"][: 480 * has_pool]}
    text = unit(random.normal(size=(4, WIDTH)))
    task = Task(tuple("abcd"), examples, np.arange(64) // 16, np.arange(64), pool, text, 10.0)
    head = create_head(method).fit(task)
    estimate = head.accuracy(head.predict(images), images)
    assert estimate.value < 0.55
    assert estimate.low < 0.3
    assert "Label about" in estimate.evidence.reason
