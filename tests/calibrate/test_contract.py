"""What every calibrator promises."""

import numpy as np
import pytest
from made_scores import calibrated, overconfident

from surefoot import InputError, Scores, calibrate, metrics

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.parametrize("name", calibrate.CALIBRATORS),
]
P, Y = overconfident(3000, 4)
NAMES = ["a", "b", "c", "d"]
SCORES = Scores.from_probabilities(P, NAMES)


def repaired(name, scores, labels):
    found = calibrate.create(name).fit(scores, labels).transform(scores)
    assert np.isfinite(found.probabilities).all()
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1, atol=1e-5)
    return found


@pytest.mark.parametrize(("classes", "dtype"), [(2, "f8"), (4, "f4"), (50, "f4")])
def test_held_out_confidence_improves(name, classes, dtype):
    logits, labels = calibrated(12_000, classes, spread=3)
    scores = Scores.from_logits(3 * logits.astype(dtype))
    after = calibrate.create(name).fit(scores[:8000], labels[:8000]).transform(scores[8000:])
    for metric, share in ((metrics.ece, 0.5), (metrics.nll, 1)):
        assert metric(after, labels[8000:]) < share * metric(scores[8000:], labels[8000:])


def test_saved_and_loaded_it_is_the_same(name, tmp_path):
    fitted = calibrate.create(name).fit(SCORES, Y)
    fitted.save(tmp_path / "calibrator")
    assert calibrate.is_saved(tmp_path / "calibrator")
    found = calibrate.load(tmp_path / "calibrator").transform(SCORES).probabilities
    np.testing.assert_array_equal(found, fitted.transform(SCORES).probabilities)


def test_rows_are_independent_and_columns_are_matched_by_name(name):
    fitted, order = calibrate.create(name).fit(SCORES, Y), [2, 0, 3, 1]
    moved = Scores.from_probabilities(P[:7, order], [NAMES[k] for k in order])
    found = fitted.transform(moved)
    assert found.classes == moved.classes
    np.testing.assert_allclose(
        found.probabilities, fitted.transform(SCORES).probabilities[:7, order]
    )


def test_the_input_is_left_alone(name):
    values = P.copy()
    values.flags.writeable = False
    repaired(name, Scores.from_probabilities(values), Y)


def test_seven_right_of_ten_gives_about_seven_tenths(name):
    scores = Scores.from_probabilities([[0.99, 0.01]] * 10)
    found = repaired(name, scores, [0] * 7 + [1] * 3)
    assert found.probabilities[0, 0] == pytest.approx(0.7, abs=0.04)


@pytest.mark.parametrize("rows", [1, 10, 300])
def test_no_errors_support_only_so_much_confidence(name, rows):
    labels = np.arange(rows) % 2
    found = repaired(name, Scores.from_logits(20 * np.eye(2)[labels]), labels)
    assert found.confidence.max() <= 1 - 1 / (rows + 2) + 1e-3


def test_a_class_without_labels_keeps_its_column(name):
    seen = Y != 1
    found = repaired(name, SCORES[seen], Y[seen])
    assert found.classes == tuple(NAMES)
    assert found.probabilities[:, 1].min() > 0
    assert metrics.accuracy(found, Y[seen]) >= metrics.accuracy(SCORES[seen], Y[seen]) - 0.01


def test_fewer_rows_than_bins(name):
    found = calibrate.create(name).fit(SCORES[:3], Y[:3]).transform(SCORES)
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("extreme", ["huge", "masked", "zeros", "constant"])
def test_extremes_stay_finite(name, extreme, dtype):
    logits, labels = calibrated(400, 4)
    masked = np.where(np.arange(4) == np.arange(400)[:, None] % 4, -np.inf, logits)
    kind, values = {
        "huge": ("logits", np.sign(logits) * 1e4),
        "masked": ("logits", masked),
        "zeros": ("probabilities", np.eye(4)[logits.argmax(axis=1)]),
        "constant": ("logits", 0 * logits),
    }[extreme]
    scores = Scores.of_kind(kind, values.astype(dtype))
    assert metrics.nll(repaired(name, scores, labels), labels) <= metrics.nll(scores, labels) + 0.1


def test_misuse_is_refused(name):
    with pytest.raises(InputError, match="Call fit"):
        calibrate.create(name).transform(SCORES)
    fitted = calibrate.create(name).fit(SCORES[:50], Y[:50])
    with pytest.raises(InputError, match="3 classes, the reference 4"):
        fitted.transform(Scores.from_logits([[0, 1, 2]]))
