import numpy as np
import pandas as pd
import pytest
from made_scores import calibrated
from scipy.special import expit, log_softmax, softmax

from surefoot import InputError, Scores, metrics

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("classes", [2, 10, 60])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", ["C", "F"])
def test_every_view_is_the_softmax(classes, dtype, order):
    logits, labels = calibrated(300, classes)
    scores = Scores.from_logits(np.array(logits, dtype, order=order)).scaled(2)
    expected = softmax(logits / 2, axis=1)
    np.testing.assert_allclose(scores.probabilities, expected, atol=1e-6)
    np.testing.assert_allclose(scores.probability_columns(slice(2)), expected.T[:2], atol=1e-6)
    np.testing.assert_allclose(scores.confidence, expected.max(axis=1), atol=1e-6)
    np.testing.assert_array_equal(scores.predictions, logits.argmax(axis=1))
    own = log_softmax(logits / 2, axis=1)[np.arange(300), labels]
    np.testing.assert_allclose(scores.log_probability_of(labels), own, atol=1e-5)


@pytest.mark.parametrize("classes", [3, 60])
def test_a_tie_goes_to_the_first_class(classes):
    logits = np.zeros((2, classes))
    logits[1, 1:] = 1
    assert Scores.from_logits(logits).predictions.tolist() == [0, 1]


def test_threads_and_chunks_change_nothing(monkeypatch):
    logits, labels = calibrated(25_000, 100)
    found = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        scores = Scores.from_logits(logits)
        found.append([f(scores, labels) for f in (metrics.nll, metrics.classwise_ece)])
    assert found[0] == pytest.approx(found[1], rel=1e-12)
    expected = -log_softmax(logits, axis=1)[np.arange(len(labels)), labels].mean()
    assert found[0][0] == pytest.approx(expected)
    logits[24_000, 3] = np.nan
    with pytest.raises(InputError, match="row 24000"):
        Scores.from_logits(logits)


def test_logits_between_0_and_1_stay_logits_in_any_batch():
    logits = np.array([0.2, 0.9, 0.6, 3.0])
    for rows in (slice(3), slice(1), slice(None)):
        found = Scores.from_logits(logits[rows]).probabilities[:, 1]
        np.testing.assert_allclose(found, expit(logits[rows]))


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_one_column_is_the_second_class_of_two(shape):
    second = np.array([0.1, 0.5, 0.8, 1.0])
    found = Scores.from_probabilities(second.reshape(shape)).probabilities
    np.testing.assert_allclose(found, np.stack([1 - second, second], axis=1))


@pytest.mark.parametrize("half", ["float16", "bfloat16"])
@pytest.mark.parametrize("kind", ["logits", "probabilities"])
def test_half_precision_gives_the_float64_result(half, kind):
    torch = pytest.importorskip("torch")
    logits, labels = calibrated(100_000, 3)
    values = torch.tensor(logits if kind == "logits" else softmax(logits, axis=1))
    values = values.to(getattr(torch, half)).requires_grad_()
    low, full = Scores.of_kind(kind, values), Scores.of_kind(kind, values.double())
    for metric in (metrics.ece, metrics.nll, metrics.brier, metrics.classwise_ece):
        assert metric(low, torch.tensor(labels)) == pytest.approx(metric(full, labels), abs=1e-12)


def test_a_data_frame_names_the_classes():
    scores = Scores.from_probabilities(pd.DataFrame({"dog": [0.2, 0.9], "cat": [0.8, 0.1]}))
    assert scores.classes == ("dog", "cat")
    assert metrics.accuracy(scores, pd.Series(["cat", "dog"], dtype="category")) == 1


def test_a_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "z.npy", np.ones((4, 3), np.float32))
    mapped = np.load(tmp_path / "z.npy", mmap_mode="r")
    assert np.shares_memory(Scores.from_logits(mapped).logits, mapped)


def test_rounded_probabilities_are_all_kept():
    rounded = softmax(calibrated(500, 30)[0], axis=1).round(2)
    assert np.abs(rounded.sum(axis=1) - 1).max() > 0.03
    np.testing.assert_array_equal(Scores.from_probabilities(rounded).probabilities, rounded)
    assert Scores.from_probabilities([[1.00001, 0.00001]]).confidence == [1]


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        ("probabilities", [[0.5, 0.5], [0.1, 0.3]], r"row 1 .*sum to 0\.4"),
        ("probabilities", [[0.5, 0.5], [2, -1]], r"row 1 .*2 is not a probability"),
        ("probabilities", [[0.5, 0.5], [np.nan, 1]], r"row 1 .*NaN"),
        ("logits", [[0, 1], [0, 1], [1, np.nan]], r"row 2 .*NaN"),
        ("logits", [[0, np.inf]], r"row 0 .*\+inf"),
        ("logits", [[-np.inf, -np.inf]], "every score is -inf"),
        ("logits", np.empty((0, 3)), "no rows"),
        ("logits", [[1, 2], [3]], "same length"),
        ("logits", [["a", "b"]], "must be numbers"),
        ("logits", np.zeros((2, 2, 2)), "shape"),
    ],
)
def test_bad_scores_are_refused_with_their_cause(kind, values, message):
    with pytest.raises(InputError, match=message):
        Scores.of_kind(kind, values)


@pytest.mark.parametrize(("classes", "message"), [("abc", "3 class names"), ("aa", "twice")])
def test_bad_class_names_are_refused(classes, message):
    with pytest.raises(InputError, match=message):
        Scores.from_logits([[0, 1]], list(classes))


def test_columns_are_aligned_by_name():
    reference = Scores.from_logits([[0, 1, 2]], ["a", "b", "c"])
    aligned = Scores.from_logits([[5, 3, 4]], ["c", "a", "b"]).aligned_to(reference)
    assert (aligned.logits.tolist(), aligned.predictions.tolist()) == ([[3, 4, 5]], [2])
    with pytest.raises(InputError, match="lack the reference's classes 'c'"):
        Scores.from_logits([[0, 1, 2]], ["a", "b", "d"]).aligned_to(reference)
