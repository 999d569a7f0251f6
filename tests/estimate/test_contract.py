"""What every estimator promises."""

import numpy as np
import pytest

from surefoot import InputError, Scores, estimate

NAMES = list(estimate.ESTIMATORS)
ACCURACIES = [name for name in NAMES if estimate.ESTIMATORS[name].is_accuracy]
RANKINGS = [name for name in NAMES if name not in ACCURACIES]


@pytest.fixture(scope="module")
def reference(simulate):
    return simulate(600, seed=1)


def assert_sound(result):
    assert 0 <= result.low <= result.value <= result.high <= 1


@pytest.mark.parametrize("name", NAMES)
def test_falls_under_shift(name, simulate, reference):
    estimator = estimate.create(name).fit(*reference)
    shifted = simulate(600, signal=0.3, offsets=[1, 0, 0, 0, 0])[0]
    assert estimator.score(shifted) < estimator.score(simulate(600)[0])


@pytest.mark.parametrize("name", NAMES)
def test_ignores_row_order_column_order_and_row_offsets(name, simulate, reference):
    names = np.array(list("abcde"))
    logits = simulate(400, signal=0.6, offsets=[1, 0, 0, 0, 0])[0].logits
    known = Scores.from_logits(reference[0].logits, names)
    estimator = estimate.create(name, prior="a=0.4").fit(known, names[reference[1]])
    order = [3, 0, 4, 1, 2]
    moved = (logits + np.arange(400)[:, None])[::-1, order]
    assert estimator.score(Scores.from_logits(moved, names[order])) == pytest.approx(
        estimator.score(Scores.from_logits(logits, names)), abs=1e-4
    )


@pytest.mark.parametrize("name", NAMES)
def test_reads_probabilities_as_their_logits(name, simulate, reference):
    scores = simulate(300, signal=0.7)[0]
    known = Scores.from_probabilities(reference[0].probabilities)
    given = estimate.create(name).fit(known, reference[1])
    assert given.score(Scores.from_probabilities(scores.probabilities)) == pytest.approx(
        estimate.create(name).fit(*reference).score(scores), abs=1e-3
    )


@pytest.mark.parametrize("name", ACCURACIES)
def test_is_close_without_shift(name, simulate):
    scores, labels = simulate()
    result = estimate.accuracy(scores, *simulate(seed=1), method=name)
    assert_sound(result)
    assert result.value == pytest.approx(np.mean(scores.predictions == labels), abs=0.03)


AWKWARD = {
    "huge": np.array([[1e4, -1e4, 0], [-1e4, 1e4, 0], [0, -1e4, 1e4]] * 8),
    "masked": np.array([[2, -np.inf, 0], [0, -np.inf, 1], [1, -np.inf, -np.inf]] * 8),
    "tied": np.zeros((24, 3)),
    "identical": np.array([[2.0, 0, 0]] * 24),
    "one row": np.array([[1.0, 0, -1]]),
    "half precision": np.arange(72, dtype=np.float16).reshape(24, 3) % 5,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("name", NAMES)
def test_awkward_scores_give_finite_results(name, case, simulate):
    awkward = Scores.from_logits(AWKWARD[case])
    usual = simulate(60, 3)
    references = [usual, (awkward, awkward.predictions), (awkward, np.arange(len(awkward)) % 3)]
    if not estimate.ESTIMATORS[name].needs_reference:
        references.append((None, None))
    for known in references:
        estimator = estimate.create(name).fit(*known)
        for scores in (awkward, usual[0]):
            assert np.isfinite(estimator.score(scores))
            if estimator.is_accuracy:
                assert_sound(estimator.estimate(scores))


@pytest.mark.parametrize("name", ACCURACIES)
def test_a_reference_with_no_errors(name, simulate):
    known = simulate(200, margin=9, seed=1)
    assert (known[0].predictions == known[1]).all()
    result = estimate.accuracy(simulate(200, margin=9)[0], *known, method=name)
    assert_sound(result)
    assert result.value > 0.85


@pytest.mark.parametrize("name", RANKINGS)
def test_a_ranking_score_is_an_accuracy_only_through_a_line(name, simulate):
    def shifted(signal, seed):
        return simulate(800, signal=signal, offsets=[1 - signal, 0, 0, 0, 0], seed=seed)

    scores, labels = shifted(0.7, 9)
    with pytest.raises(InputError, match="not an accuracy"):
        estimate.accuracy(scores, method=name)
    sets = [shifted(signal, seed) for seed, signal in enumerate((0.5, 0.6, 0.8, 0.9, 1))]
    result = estimate.create(name).fit_line(sets).estimate(scores)
    assert_sound(result)
    assert result.value == pytest.approx(np.mean(scores.predictions == labels), abs=0.1)


def test_bad_calls_name_their_cause(simulate, reference):
    scores = simulate(50)[0]
    for call, message in (
        (lambda: estimate.accuracy(scores, method="atc"), "needs a labelled reference"),
        (lambda: estimate.accuracy(scores, reference[0]), "both its scores and its labels"),
        (lambda: estimate.accuracy(scores, method="best"), "Choose from: auto"),
        (lambda: estimate.accuracy(scores.logits), "Scores.from_logits"),
        (lambda: estimate.accuracy(scores[:0]), "no rows"),
        (lambda: estimate.accuracy(simulate(50, 3)[0], *reference), "3 classes"),
        (lambda: estimate.create("dispersity").fit_line([reference]), "3 or more"),
        (lambda: estimate.create("atc").fit_line([reference] * 3), "Only a ranking score"),
    ):
        with pytest.raises(InputError, match=message):
            call()
