import math
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import softmax

from surefoot import Scores, calibrate
from surefoot.errors import InputError


def embeddings(rng, count):
    rows = rng.normal(size=(count, 6))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def slow_proximity(row, base, k):
    nearest = sorted(math.dist(row, other) for other in base)[:k]
    return math.exp(-sum(nearest) / len(nearest))


@pytest.mark.parametrize("k", [1, 5, 20])
def test_dac_matches_its_formula(k):
    rng = np.random.default_rng(k)
    frozen, tuned, logits = embeddings(rng, 12), embeddings(rng, 12), rng.normal(0, 4, (50, 12))
    scales = [1.0] * 8 + [
        slow_proximity(tuned[c], tuned[:8], k) / slow_proximity(frozen[c], frozen[:8], k)
        for c in range(8, 12)
    ]
    expected = [softmax(scales[row.argmax()] * row) for row in logits]
    # Lengths do not matter.
    dac = calibrate.DistanceAware(3 * frozen[:8], tuned[:8] / 2, neighbours=k)
    for scores in Scores.from_logits(logits), Scores.from_probabilities(softmax(logits, axis=1)):
        found = dac.transform(scores, frozen * 7, tuned)
        np.testing.assert_allclose(found.probabilities, expected, atol=1e-7)


def test_only_a_name_within_the_threshold_counts_as_a_base_class():
    tuned = [[math.cos(angle), math.sin(angle)] for angle in (0.049, 0.051)]
    scales = calibrate.DistanceAware([[1, 0]], [[1, 0]]).scales([[0, 1], [0, 1]], tuned)
    assert scales == pytest.approx([1, math.exp(math.sqrt(2) - 0.051)], rel=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_predictions_never_change_even_at_near_ties(seed):
    rng = np.random.default_rng(seed)
    logits = rng.normal(100, 1, (300, 7)).astype(np.float32)
    logits[:150, 5] = np.nextafter(logits[:150].max(axis=1), np.inf)
    logits[:, 2] = -np.inf
    scores = Scores.from_logits(logits, list("abcdefg"))
    dac = calibrate.DistanceAware(embeddings(rng, 3), embeddings(rng, 3))
    for found in (
        dac.transform(scores, embeddings(rng, 7), embeddings(rng, 7)),
        calibrate.match_range(scores, Scores.from_logits(rng.normal(size=(300, 7)))),
    ):
        assert (found.predictions == scores.predictions).all()
        assert found.classes == scores.classes
        assert not found.probabilities[:, 2].any()
        assert not np.allclose(found.confidence, scores.confidence)


def test_sals_matches_its_formula():
    rng = np.random.default_rng(0)
    tuned, frozen = rng.normal(5, 9, (40, 5)), rng.normal(-3, 2, (40, 5))
    expected = [
        softmax((z - min(z)) * (max(z0) - min(z0)) / (max(z) - min(z)) + min(z0))
        for z, z0 in zip(tuned, frozen, strict=True)
    ]
    found = calibrate.match_range(Scores.from_logits(tuned), Scores.from_logits(frozen))
    np.testing.assert_allclose(found.probabilities, expected)


def test_sals_leaves_a_row_with_no_range_alone():
    tuned, frozen = Scores.from_logits([[1.0, 1], [0, 2]]), Scores.from_logits([[0.0, 5], [3, 3]])
    assert calibrate.match_range(tuned, frozen).probabilities == pytest.approx(tuned.probabilities)
    with pytest.raises(InputError, match="shape"):
        calibrate.match_range(tuned, frozen[:1])


@pytest.mark.parametrize(
    ("frozen", "tuned", "cause"),
    [
        (np.eye(3), np.eye(3)[:2], "3 frozen embeddings but 2 tuned"),
        (np.eye(3)[:2], np.eye(3)[:2], "2 text embeddings for 3 classes"),
        (np.eye(3), np.diag([1, 0, 1]), "index 1 is zero"),
        (np.diag([1, 1, np.nan]), np.eye(3), "index 2 is zero or not finite"),
        (np.ones(3), np.ones(3), r"not \(classes, width\)"),
        (np.ones((3, 4)), np.ones((3, 4)), "do not match"),
    ],
)
def test_bad_embeddings_are_named(frozen, tuned, cause):
    dac = calibrate.DistanceAware(np.eye(3), np.eye(3))
    with pytest.raises(InputError, match=cause):
        dac.transform(Scores.from_logits(np.eye(3)), frozen, tuned)


def test_dac_needs_no_pytorch():
    code = "import sys; from surefoot.calibrate import DistanceAware; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
