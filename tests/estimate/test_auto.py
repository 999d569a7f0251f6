import tracemalloc

import numpy as np
import pytest

from surefoot import Scores, estimate
from surefoot.estimate.auto import clusters

SKEWED = [0.6, 0.25, 0.1, 0.04, 0.01]


@pytest.fixture(scope="module")
def auto(simulate):
    return estimate.Auto().fit(*simulate(seed=1))


def truth(scores, labels):
    return np.mean(scores.predictions == labels)


def width(result):
    return result.high - result.low


def test_no_shift(auto, simulate):
    scores, labels = simulate()
    result = auto.estimate(scores)
    assert result.value == pytest.approx(truth(scores, labels), abs=0.02)
    assert width(result) < 0.1
    seen = result.evidence
    assert (seen.cause, seen.grew, seen.shrank) == ("none", (), ())
    assert seen.confidence == pytest.approx(seen.reference_confidence, abs=0.02)
    assert seen.dispersity == pytest.approx(estimate.dispersity(scores))


def test_tells_a_new_class_mix_from_a_collapse_with_the_same_lean(auto, simulate):
    mixed, collapsed = simulate(shares=SKEWED), simulate(offsets=[2.6, 1.6, 0.4, -0.8, -1.9])
    shares = [np.bincount(s.predictions) / len(s) for s, _ in (mixed, collapsed)]
    assert shares[0] == pytest.approx(shares[1], abs=0.06)
    assert truth(*mixed) > truth(*collapsed) + 0.3
    for (scores, labels), cause in ((mixed, "class mix"), (collapsed, "collapse")):
        result = auto.estimate(scores)
        assert result.low < truth(scores, labels) < result.high
        assert result.value == pytest.approx(truth(scores, labels), abs=0.08)
        assert result.evidence.cause == cause
        assert (result.evidence.grew[0].name, result.evidence.shrank[0].name) == ("0", "4")


def test_weaker_scores_are_a_shift(auto, simulate):
    scores, labels = simulate(signal=0.5)
    result = auto.estimate(scores)
    actual = truth(scores, labels)
    assert abs(result.value - actual) < (result.evidence.confidence - actual) / 2
    assert result.evidence.cause == "shift"


def test_the_interval_widens_with_doubt_and_narrows_with_a_prior(simulate):
    even, leaning = simulate()[0], simulate(shares=SKEWED)[0]
    doubt = width(estimate.accuracy(leaning, calibrated=True))
    assert doubt > 1.5 * width(estimate.accuracy(even, calibrated=True))
    assert width(estimate.accuracy(leaning, prior=SKEWED, calibrated=True)) < doubt


@pytest.mark.parametrize("method", ["auto", "average-confidence", "cot"])
def test_scores_with_no_labels_behind_them_are_unchecked(simulate, method):
    scores, _ = simulate()
    assert estimate.accuracy(scores, method=method).unchecked
    assert not estimate.accuracy(scores, *simulate(seed=1), method=method).unchecked


def test_sure_scores_that_follow_cameras_and_not_classes_get_a_wide_interval(simulate):
    scores, cameras = simulate(margin=5)
    labels = np.where(np.arange(len(cameras)) % 2, cameras, (cameras + 1) % 5)
    result = estimate.accuracy(scores)
    assert result.low < truth(scores, labels) + 0.03 < result.value


def test_a_class_that_died_is_told_from_one_that_became_rare(auto, simulate):
    dead = auto.outlook(simulate(offsets=[0, 0, 0, 0, -6])[0]).classes[4]
    assert (dead.predicted, dead.recall) == (0, 0)
    assert dead.count_interval.low < 300 < dead.count_interval.high
    scores, labels = simulate(4000, shares=[0.245] * 4 + [0.02])
    rare = auto.outlook(scores).classes[4]
    assert rare.recall == pytest.approx(np.mean(scores.predictions[labels == 4] == 4), abs=0.12)
    assert rare.precision == pytest.approx(np.mean(labels[scores.predictions == 4] == 4), abs=0.15)


def test_the_nuclear_norm_with_an_estimated_prior_forgives_uneven_classes(simulate):
    ranker = estimate.create("prior-nuclear-norm").fit(*simulate(seed=1))
    uneven, worse = simulate(shares=SKEWED)[0], simulate(offsets=[1.5, 0, 0, 0, 0])[0]
    assert estimate.nuclear_norm(uneven) < estimate.nuclear_norm(worse)
    assert ranker.score(uneven) > ranker.score(worse)


@pytest.mark.parametrize("reference", [None, [0, 1] * 200, [0] * 180 + [1] * 20])
@pytest.mark.parametrize("sureness", [1.0, 0.99])
def test_a_perfect_classifier_on_classes_split_90_10(reference, sureness):
    def perfect(labels):
        return Scores.from_probabilities(np.abs(np.eye(2)[labels] - (1 - sureness)))

    known = () if reference is None else (perfect(reference), reference)
    assert estimate.accuracy(perfect([0] * 900 + [1] * 100), *known).value > 0.97


@pytest.mark.parametrize("with_reference", [False, True])
def test_few_rows_or_one_predicted_class_give_a_wide_interval(simulate, with_reference):
    known = simulate(n_classes=20, seed=1) if with_reference else ()
    scores, labels = simulate(n_classes=20)
    for rows in (np.arange(8), scores.predictions == 3):
        result = estimate.accuracy(scores[rows], *known)
        assert result.low <= truth(scores[rows], labels[rows]) <= result.high
        assert width(result) > 0.3


@pytest.mark.parametrize("with_reference", [False, True])
def test_probabilities_rounded_to_two_decimals(simulate, with_reference):
    def rounded(scores, labels):
        return Scores.from_probabilities(scores.probabilities.round(2)), labels

    scores, labels = rounded(*simulate())
    result = estimate.accuracy(scores, *(rounded(*simulate(seed=1)) if with_reference else ()))
    assert result.low < truth(scores, labels) < result.high
    assert result.value == pytest.approx(truth(scores, labels), abs=0.06)


def test_the_reference_undoes_any_temperature(auto, simulate):
    scores, (known, labels) = simulate(signal=0.7)[0], simulate(seed=1)
    result = estimate.accuracy(scores.scaled(0.1), known.scaled(0.1), labels)
    assert result.bounds() == pytest.approx(auto.estimate(scores).bounds(), abs=1e-3)


def test_too_many_classes_for_clusters(simulate):
    many = {"n_classes": clusters.MAX_CLASSES + 1, "margin": 4}
    scores, labels = simulate(**many, signal=0.8)
    result = estimate.accuracy(scores, *simulate(**many, seed=1))
    actual = truth(scores, labels)
    assert abs(result.value - actual) < result.evidence.confidence - actual
    assert result.evidence.cause == "shift"


def test_chances_average_to_the_estimate_and_see_past_a_collapse(auto, simulate):
    scores, labels = simulate(offsets=[2, 0, 0, 0, 0])
    chances, right = auto.chances(scores), scores.predictions == labels
    assert chances.mean() == pytest.approx(auto.estimate(scores).value, abs=1e-6)
    assert np.mean((chances - right) ** 2) < 0.8 * np.mean((scores.confidence - right) ** 2)


@pytest.mark.parametrize("job", [estimate.accuracy, estimate.nuclear_norm])
def test_memory_does_not_follow_the_matrix(job):
    logits = np.random.default_rng(0).standard_normal((45_000, 100), np.float32)
    peaks = []
    for scores in (Scores.from_logits(logits), Scores.from_logits(np.tile(logits, (4, 1)))):
        tracemalloc.start()
        job(scores)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < logits.nbytes * 1.1


def test_the_shipped_weights_on_real_shifts(shared_data):
    """A guard against stale weights. They have seen these sets, so it is no measure of error."""
    stored = np.load(shared_data / "shifts" / "cifar10_cnn.npz")

    def read(name):
        return Scores.from_logits(stored[f"{name}.logits"]), stored[f"{name}.labels"]

    auto = estimate.Auto().fit(*read("reference"))
    for name, cause in (("clean", "none"), ("skew100_clean", "class mix"), ("noise3", "collapse")):
        scores, labels = read(name)
        result = auto.estimate(scores)
        assert result.value == pytest.approx(truth(scores, labels), abs=0.04)
        assert result.evidence.cause == cause
