import numpy as np

from surefoot import Scores
from surefoot.classifier import findings


def test_examples_that_could_not_be_held_out_are_neither_errors_nor_suspects():
    labels = np.array([0] * 12 + [1] * 12 + [2])
    logits = np.array([[3.0, 0, 0]] * 12 + [[0, 0, 0]] * 12 + [[9, 0, 0]])
    held_out = Scores.from_logits(logits)
    (only,) = findings.reliability(held_out, labels)
    assert (only.rows, only.accuracy) == (12, 1)
    assert findings.suspects(held_out, labels, ["a.png"] * 25) == []
