import numpy as np
import pytest
from made_scores import overconfident

from surefoot import InputError, Scores
from surefoot.calibrate import Conformal

pytestmark = pytest.mark.filterwarnings("error")
EVERY_KIND = pytest.mark.parametrize(
    ("method", "by_class"), [("lac", False), ("aps", False), ("lac", True), ("aps", True)]
)


@EVERY_KIND
@pytest.mark.parametrize("classes", [4, 50])
def test_against_the_formula_with_ties(method, by_class, classes):
    p, y = overconfident(1500, classes)
    p = np.array([np.random.default_rng(0).multinomial(64, row) for row in p]) / 64
    above = np.sum(p[:, None, :] * (p[:, None, :] > p[:, :, None]), axis=2)
    strange = -p if method == "lac" else above
    own = strange[np.arange(len(y)), y]
    groups = [own[y == k] if by_class else own for k in range(classes)]
    limits = [np.sort(group)[-(-(len(group) + 1) * 4 // 5) - 1] for group in groups]
    scores = Scores.from_probabilities(p)
    sets = Conformal(coverage=0.8, method=method, by_class=by_class).fit(scores, y).predict(scores)
    np.testing.assert_array_equal(sets, strange <= limits)


@EVERY_KIND
def test_coverage_holds_over_200_splits(method, by_class):
    p, y = overconfident(1000)
    scores, rates = Scores.from_probabilities(p), []
    for seed in range(200):
        known, new = np.split(np.random.default_rng(seed).permutation(1000), 2)
        fitted = Conformal(method=method, by_class=by_class).fit(scores[known], y[known])
        hits = fitted.predict(scores[new])[np.arange(500), y[new]]
        rates.append(np.bincount(y[new], hits) / np.bincount(y[new]) if by_class else hits.mean())
    assert np.mean(rates, axis=0) == pytest.approx(0.906, abs=0.011)


@pytest.mark.parametrize("method", ["lac", "aps"])
def test_too_few_rows_give_the_full_set_and_the_number_needed(method):
    p, y = overconfident(99)
    scores, sets = Scores.from_probabilities(p), Conformal(coverage=0.99, method=method)
    with pytest.warns(UserWarning, match="needs 99 labelled rows"):
        assert sets.fit(scores[:98], y[:98]).predict(scores).all()
    assert not sets.fit(scores, y).predict(scores).all()


def test_an_unseen_class_is_in_every_set_under_its_own_name():
    p, y = overconfident(300, 3)
    scores = Scores.from_probabilities(p, ["a", "b", "c"])
    with pytest.warns(UserWarning, match="in every set: 'c'"):
        fitted = Conformal(by_class=True).fit(scores[y < 2], y[y < 2])
    assert fitted.predict(scores.reordered([2, 0, 1])).all(axis=0).tolist() == [True, False, False]


def test_misuse_is_refused():
    with pytest.raises(InputError, match="between 0 and 1"):
        Conformal(coverage=90)
    with pytest.raises(InputError, match="Call fit"):
        Conformal().predict(Scores.from_logits([0.0]))
