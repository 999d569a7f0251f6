"""Each published method against its formula, written slowly, or against a peer."""

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn.isotonic import IsotonicRegression

from surefoot import Scores, estimate


@pytest.fixture(scope="module")
def known(simulate):
    scores = simulate(200, 4, margin=1.5, seed=1)[0]
    # Even labels, so that matching rows to classes is an assignment problem.
    labels = np.arange(200) % 4
    return Scores.from_logits(scores.logits + 3 * np.eye(4)[labels]), labels


@pytest.fixture(scope="module")
def target(simulate):
    return simulate(120, 4, margin=1.5, offsets=[0.5, 0, 0, 0])[0]


def score(name, target, *known):
    return estimate.create(name, calibrated=True).fit(*known).score(target)


@pytest.mark.parametrize("shape", [(300, 7), (5, 60), (70, 60)])
@pytest.mark.parametrize("temperature", [1.0, 0.4])
def test_nuclear_norm(shape, temperature):
    logits = 3 * np.random.default_rng(0).standard_normal(shape)
    singular = np.linalg.svd(special.softmax(logits / temperature, axis=1), compute_uv=False)
    assert estimate.nuclear_norm(Scores.from_logits(logits), temperature) == pytest.approx(
        singular.sum() / np.sqrt(shape[0] * min(shape)), abs=1e-7
    )


def test_nuclear_norm_of_perfect_and_of_uniform_predictions():
    perfect = Scores.from_probabilities(np.eye(2)[[0] * 90 + [1] * 10])
    assert estimate.nuclear_norm(perfect) == pytest.approx(0.894, abs=5e-4)
    assert estimate.nuclear_norm(perfect, prior=[9, 1]) == pytest.approx(1)
    assert estimate.nuclear_norm(perfect, prior=[1, 9]) == pytest.approx(0.6)
    uniform = Scores.from_logits(np.zeros((500, 100), np.float32))
    assert estimate.nuclear_norm(uniform) == pytest.approx(1 / 100, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "expected"), [("cifar10", 0.971068), ("20news", 0.769598), ("imdb", 0.951067)]
)
def test_nuclear_norm_of_real_predictions(shared_data, name, expected):
    values = np.load(shared_data / "predictions" / f"{name}_probabilities.npy")
    result = estimate.nuclear_norm(Scores.from_probabilities(values))
    assert result == pytest.approx(expected, abs=2e-5)


def test_dispersity_and_negative_entropy(target):
    spread = stats.entropy(np.bincount(target.predictions)) / np.log(4)
    assert score("dispersity", target) == pytest.approx(spread)
    entropy = stats.entropy(target.probabilities, axis=1).mean()
    assert score("negative-entropy", target) == pytest.approx(-entropy)


def test_average_confidence_and_doc(target, known):
    confidence = target.probabilities.max(axis=1).mean()
    assert score("average-confidence", target) == pytest.approx(confidence)
    fall = known[0].probabilities.max(axis=1).mean() - confidence
    accuracy = np.mean(known[0].predictions == known[1])
    assert score("doc", target, *known) == pytest.approx(accuracy - fall)


def test_atc(target, known):
    errors = np.sum(known[0].predictions != known[1])
    threshold = np.sort(known[0].confidence)[errors]
    assert score("atc", target, *known) == pytest.approx(np.mean(target.confidence >= threshold))


def test_atc_with_every_score_tied_at_its_threshold():
    tied = Scores.from_probabilities([[0.8, 0.2]] * 10)
    result = estimate.accuracy(tied, tied, [0] * 7 + [1] * 3, method="atc")
    assert result.value == pytest.approx(0.7)


def assigned(scores):
    slots = scores.probabilities[:, np.arange(len(scores)) % scores.n_classes]
    return slots[optimize.linear_sum_assignment(slots, maximize=True)]


def test_cot_and_cott(target, known):
    assert score("cot", target, *known) == pytest.approx(assigned(target).mean())
    errors = np.sum(known[0].predictions != known[1])
    threshold = np.sort(assigned(known[0]))[errors]
    assert score("cott", target, *known) == pytest.approx(np.mean(assigned(target) >= threshold))


def test_cbpe(target, known):
    columns = [
        IsotonicRegression(out_of_bounds="clip")
        .fit(known[0].probabilities[:, k], known[1] == k)
        .predict(target.probabilities[:, k])
        for k in range(4)
    ]
    shares = (columns / np.sum(columns, axis=0))[target.predictions, np.arange(len(target))]
    # Surefoot's isotonic map keeps its steps a little short of 0 and 1.
    assert score("cbpe", target, *known) == pytest.approx(shares.mean(), abs=0.02)


@pytest.mark.parametrize("scale", [1, 6])
def test_mano(target, scale):
    logits = scale * (target.logits - target.logits.mean(axis=1, keepdims=True))
    sharp = -special.log_softmax(logits, axis=1).mean() > 5
    assert sharp == (scale > 1)
    series = 1 + logits + logits**2 / 2
    weights = np.exp(logits) if sharp else series - series.min(axis=1, keepdims=True)
    expected = np.mean((weights / weights.sum(axis=1, keepdims=True)) ** 4) ** 0.25
    assert score("mano", Scores.from_logits(logits)) == pytest.approx(expected)


def test_probit_line_against_scipy_and_its_coverage():
    random = np.random.default_rng(0)
    covered = []
    for _ in range(400):
        x = random.uniform(-1, 1, 7)
        y = 1.2 * x - 0.3 + 0.1 * random.standard_normal(7)
        line = estimate.ProbitLine.fit(special.ndtr(x[1:]), special.ndtr(y[1:]))
        result = line.estimate(special.ndtr(x[0]))
        covered.append(result.low <= special.ndtr(y[0]) <= result.high)
    peer = stats.linregress(x[1:], y[1:])
    assert (line.slope, line.intercept, line.r_squared) == pytest.approx(
        (peer.slope, peer.intercept, peer.rvalue**2)
    )
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)
