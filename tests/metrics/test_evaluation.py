import numpy as np
import pytest
from made_scores import calibrated, overconfident

from surefoot import Scores, metrics

pytestmark = pytest.mark.filterwarnings("error")
ALONE = (
    "accuracy signed_gap ece debiased_ece smooth_ece classwise_ece mce weighted_mce nll brier aurc"
)


def values(result):
    return [getattr(result, name) for name in ALONE.split()]


def test_each_metric_is_the_function_of_its_name():
    p, y = overconfident()
    scores = Scores.from_probabilities(p)
    expected = [getattr(metrics, name)(scores, y) for name in ALONE.split()]
    assert values(metrics.evaluate(scores, y)) == pytest.approx(expected)


def test_the_order_of_rows_and_classes_does_not_matter():
    (p, y), random = overconfident(), np.random.default_rng(1)
    rows, columns = random.permutation(len(y)), random.permutation(5)
    shuffled = Scores.from_probabilities(p[rows][:, columns]), np.argsort(columns)[y[rows]]
    expected = values(metrics.evaluate(Scores.from_probabilities(p), y))
    assert values(metrics.evaluate(*shuffled)) == pytest.approx(expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("logits", [[1e4, -1e4, 0], [-1e4, 1e4, 0]]),
        ("logits", [[0, -np.inf, 1], [-np.inf, 2, 0]]),
        ("probabilities", [[1, 0, 0], [0, 1, 0]]),
        ("probabilities", [[0.5, 0.5, 0]]),
    ],
)
def test_extremes_give_finite_results(kind, rows, dtype):
    result = metrics.evaluate(Scores.of_kind(kind, np.array(rows, dtype)), [0] * len(rows))
    spans = [end for span in result.intervals.values() for end in (span.low, span.high)]
    assert np.isfinite(values(result) + spans).all()


def test_intervals_cover_the_true_values():
    logits, labels = calibrated(120_000)
    scores = Scores.from_logits(2 * logits)
    truth, names = metrics.evaluate(scores, labels), ("accuracy", "ece", "nll", "signed_gap")
    hits = []
    for start in range(0, len(labels), 2000):
        spans = metrics.evaluate(
            scores[start : start + 2000], labels[start : start + 2000]
        ).intervals
        hits.append([spans[n].low <= getattr(truth, n) <= spans[n].high for n in names])
    assert np.mean(hits, axis=0) == pytest.approx(0.9, abs=0.099)


def test_the_grouped_bootstrap_is_as_wide_as_resampling_rows():
    p, y = overconfident(5000)
    scores = Scores.from_probabilities(p)
    quick = metrics.evaluate(scores, y).intervals["ece"]
    slow = metrics.bootstrap(metrics.ece, scores, y, resamples=500)
    assert quick.high - quick.low == pytest.approx(slow.high - slow.low, rel=0.15)


@pytest.mark.parametrize(
    ("name", "accuracy", "ece", "tolerance"),
    [
        ("cifar10", 0.9294, 0.032588, 1e-6),
        ("20news", 0.923394, 0.201136, 1e-6),
        ("imdb", 0.89576, 0.040396, 1e-5),
    ],
)
def test_published_predictions(shared_data, name, accuracy, ece, tolerance):
    p, y = (
        np.load(shared_data / f"predictions/{name}_{k}.npy") for k in ("probabilities", "labels")
    )
    result = metrics.evaluate(Scores.from_probabilities(p), y)
    assert result.rows == len(y)
    assert (result.accuracy, result.ece) == pytest.approx((accuracy, ece), abs=tolerance)
