import numpy as np
import pytest
from sklearn import metrics as peer

from surefoot import Scores, metrics
from tests.made_scores import calibrated


def test_classes_and_confusions_agree_with_scikit_learn():
    logits, labels = calibrated(500)
    scores = Scores.from_logits(logits)
    result = metrics.evaluate(scores, labels)
    ours = np.array([(c.precision, c.recall, c.f1, c.count) for c in result.by_class]).T
    assert ours == pytest.approx(
        np.array(peer.precision_recall_fscore_support(labels, scores.predictions))
    )
    matrix = peer.confusion_matrix(labels, scores.predictions)
    assert (result.confusion_matrix == matrix).all()
    first = result.mistakes[0]
    assert (
        first.count
        == matrix[int(first.true), int(first.predicted)]
        == (matrix * (1 - np.eye(5))).max()
    )
    assert all(c.f1_interval.low < c.f1 < c.f1_interval.high for c in result.by_class)


def test_a_top1_log_with_names_has_classes_in_each_slice():
    seen = metrics.Outcomes.from_arrays([0.9] * 4, [1, 0, 1, 1]).with_classes(
        list("aabb"), list("acbb")
    )
    result = metrics.evaluate(seen, slicing=metrics.Slicing.of("site", list("xxyy")))
    assert [(c.name, c.precision, c.recall) for c in result.by_class] == [
        ("a", 0.5, 1),
        ("b", 1, 1),
        ("c", None, 0),
    ]
    assert [(g.name, g.accuracy, g.by_class[1].recall) for g in result.groups] == [
        ("x", 0.5, None),
        ("y", 1, 1),
    ]
