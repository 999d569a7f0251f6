import numpy as np
import pytest
from scipy.special import softmax

from surefoot._utils.rows import unit
from surefoot.adapt.gate import ZERO_SHOT, Gate

TAUGHT = np.arange(8) < 4


def world(seed, shots):
    """Eight clusters with vague names. Tuning is sharp on four, and lifts their logits by 30."""
    rng = np.random.default_rng(seed)
    centres = unit(rng.normal(size=(8, 32)))
    names = unit(centres + 0.4 * rng.normal(size=(8, 32)))
    labels, truth = np.repeat(np.arange(4), shots), np.repeat(np.arange(8), 50)
    examples, images = (
        unit(centres[y] + rng.normal(0, 0.15, (len(y), 32))) for y in (labels, truth)
    )
    frozen = 20 * images @ names.T
    tuned = np.where(TAUGHT, 30 + 20 * images @ centres.T, frozen)
    gate = Gate.fit(examples, labels, np.arange(len(labels)), 20 * examples @ names.T)
    return gate, images, truth, frozen, tuned


@pytest.mark.parametrize("seed", range(5))
def test_taught_classes_do_not_swallow_named_ones(seed):
    gate, images, truth, frozen, tuned = world(seed, shots=8)
    assert TAUGHT[tuned.argmax(1)].all()
    right = gate.share_out(tuned, frozen, images).argmax(1) == truth
    zero_shot = frozen.argmax(1) == truth
    for side in TAUGHT[truth], ~TAUGHT[truth]:
        assert right[side].mean() >= zero_shot[side].mean()


def test_odds_within_each_side_are_the_tuned_ones():
    gate, images, _, frozen, tuned = world(0, shots=4)
    shared = gate.share_out(tuned, frozen, images)
    np.testing.assert_allclose(np.exp(shared).sum(1), 1, atol=1e-5)
    for side in TAUGHT, ~TAUGHT:
        np.testing.assert_allclose(
            softmax(shared[:, side], 1), softmax(tuned[:, side], 1), atol=1e-5
        )


@pytest.mark.parametrize("labels", [[0, 1, 2], [0, 0, 0], [0, 0, 1, 1]])
def test_with_nothing_to_learn_from_the_frozen_model_divides_the_sides(labels):
    """One example a class, one taught class, and one group a class."""
    rng = np.random.default_rng(0)
    labels, images = np.array(labels), unit(rng.normal(size=(20, 6)))
    groups = labels if labels.any() else np.arange(3)
    frozen, tuned = rng.normal(0, 3, (2, 20, 7))
    gate = Gate.fit(images[: len(labels)], labels, groups, frozen[: len(labels)])
    assert (gate.weights == ZERO_SHOT).all()
    found = np.exp(gate.share_out(tuned, frozen, images))[:, gate.taught].sum(1)
    np.testing.assert_allclose(found, softmax(frozen, 1)[:, gate.taught].sum(1))
