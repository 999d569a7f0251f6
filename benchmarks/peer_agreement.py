"""The largest difference from each peer, on real classifiers' scores.

Usage: python -m benchmarks.peer_agreement
Needs: pip install -e '.[dev,peers]'
"""

import warnings
from collections import defaultdict

import numpy as np
import relplot
import torch
from netcal import metrics as netcal
from sklearn import metrics as sklearn
from sklearn.calibration import calibration_curve
from torchmetrics.functional.classification import multiclass_calibration_error

from benchmarks.calibration_quality import prediction_files
from benchmarks.harness import print_table
from surefoot import Scores, metrics


def pairs(p, y):
    """Each metric's name, its peer, and the two values."""
    scores, sure, right = Scores.from_probabilities(p), p.max(axis=1), p.argmax(axis=1) == y
    ours = metrics.evaluate(scores, y)
    yield "Accuracy", "scikit-learn", ours.accuracy, sklearn.accuracy_score(y, p.argmax(axis=1))
    yield "NLL", "scikit-learn", ours.nll, sklearn.log_loss(y, p)
    brier = sklearn.brier_score_loss(y, p, scale_by_half=False)
    yield "Brier score", "scikit-learn", ours.brier, brier
    table = np.transpose([(row.accuracy, row.confidence) for row in ours.reliability])
    yield "Reliability table", "scikit-learn", table, calibration_curve(right, sure, n_bins=15)
    # netcal reads two columns as a binary task, so it is given the top-label view.
    yield "ECE", "netcal", ours.ece, netcal.ECE(15).measure(sure, right.astype(int))
    yield "MCE", "netcal", ours.mce, netcal.MCE(15).measure(sure, right.astype(int))
    yield "Smooth ECE", "relplot", ours.smooth_ece, relplot.smECE(sure, right)
    # torchmetrics works in float32, and gives a confidence of 1 a bin of its own.
    below = np.float32(sure) < 1
    for name, metric, norm in (("ECE", metrics.ece, "l1"), ("MCE", metrics.mce, "max")):
        given = torch.tensor(p[below]), torch.tensor(y[below].astype(int))
        theirs = multiclass_calibration_error(*given, p.shape[1], norm=norm).item()
        yield name, "torchmetrics", metric(scores[below], y[below]), theirs


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    differences, files = defaultdict(list), []
    for file, scores, labels in prediction_files():
        files.append(file)
        for name, peer, ours, theirs in pairs(scores.probabilities, labels):
            differences[name, peer].append(f"{np.abs(np.subtract(ours, theirs)).max():.0e}")
    print_table(["Metric", "Peer", *files], [[*key, *row] for key, row in differences.items()])
