import numpy as np
import pandas as pd
import pytest

from surefoot import InputError, Scores, metrics

SCORES = Scores.from_logits(np.eye(3), ["cat", "café", "red fox"])


@pytest.mark.parametrize(
    "labels",
    [
        [2, 0, 1],
        [2.0, 0.0, 1.0],
        np.array([2, 0, 1], np.uint8),
        np.array([[2], [0], [1]]),
        np.array([2, 0, 1], object),
        pd.Series([2, 0, 1], dtype="Int64"),
        ["2", "0.0", "1"],
        ["red fox", "cat", "café"],
        ["Red\N{NO-BREAK SPACE}fox", " CAT ", "cafe\N{COMBINING ACUTE ACCENT}"],
        np.array([b"red fox", b"cat", "café".encode()]),
    ],
)
def test_every_form_gives_the_same_indices(labels):
    assert SCORES.encode_labels(labels).tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["cat", "wolf", "cat"], "'wolf' in row 1"),
        ([0, 1, 3], "3 in row 2"),
        ([0, -1, 2], "-1 in row 1"),
        ([0, 1.5, 2], "1.5 in row 1"),
        ([np.nan, 1, 2], "nan in row 0"),
        ([0, None, 2], "None in row 1"),
        ([0, 1], "3 rows of scores but 2 labels, so row 2"),
        (np.eye(3), "one class for each row"),
    ],
)
def test_a_bad_label_is_named_with_its_row(labels, message):
    with pytest.raises(InputError, match=message):
        SCORES.encode_labels(labels)


def test_numbers_are_names_where_the_classes_are_numbers():
    scores = Scores.from_logits(np.eye(3), [1, 2, 3])
    assert metrics.accuracy(scores, [1, 2, 3]) == 1
    assert metrics.evaluate(scores, [1, 2, 3]).accuracy == 1
    with pytest.raises(InputError, match="label 0"):
        scores.encode_labels([0, 1, 2])


def test_names_that_look_alike_are_kept_apart():
    scores = Scores.from_logits(np.eye(5), ["001", "1", "NA", "na", "None"])
    assert scores.encode_labels(["1", "001", "na", "NA", "None"]).tolist() == [1, 0, 3, 2, 4]
