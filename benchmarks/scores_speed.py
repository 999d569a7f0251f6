"""Metrics and calibrators beside their peers, from the same float32 array, validation included.

Usage: python -m benchmarks.scores_speed [ROWSxCLASSES ...] [JOB ...]
Needs: pip install -e '.[dev,peers]'
"""

import math
import re
import signal
import sys
import warnings
from functools import cache, partial

import numpy as np
import relplot
import scipy.optimize  # noqa: F401  (so that no timing pays for the import)
import torch
from mapie.classification import SplitConformalClassifier
from netcal import binning, scaling
from netcal import metrics as netcal_metrics
from probmetrics import calibrators as probmetrics
from probmetrics.distributions import CategoricalDirac, CategoricalLogits
from probmetrics.metrics import BrierLoss, LogLoss
from scipy.special import softmax
from sklearn import metrics as sklearn_metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV, calibration_curve
from sklearn.frozen import FrozenEstimator
from torchmetrics.functional import classification as torchmetrics

from benchmarks.harness import best_seconds, print_table
from surefoot import Scores, calibrate, metrics

SIZES = ("1000x10", "50000x1000", "1000000x10")
PATIENCE = 3  # seconds after which a peer is stopped, if it is also far behind
SETUP_PATIENCE = 10
FIT_ROWS = 2000  # of the calibrators whose application alone is timed


class Given(ClassifierMixin, BaseEstimator):
    """A classifier whose input is already its output."""

    def fit(self, X, y):
        self.classes_ = np.arange(X.shape[1])
        return self

    def predict(self, X):
        return X.argmax(axis=1)


class GivenLogits(Given):
    def decision_function(self, X):
        return X


class GivenProbabilities(Given):
    def predict_proba(self, X):
        return X


def sample(rows, classes):
    """Overconfident logits, about 75% right, whose first rows hold every class."""
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=rows)
    labels[:FIT_ROWS] = np.arange(min(rows, FIT_ROWS)) % classes
    logits = random.standard_normal((rows, classes), dtype=np.float32)
    logits[np.arange(rows), labels] += 2.3 if classes == 10 else 4
    logits *= 5
    return logits, softmax(logits, axis=1), labels


def metric_jobs(z, p, y):
    tz, ty, count = torch.from_numpy(z), torch.from_numpy(y), z.shape[1]
    error = partial(torchmetrics.multiclass_calibration_error, target=ty, num_classes=count)
    known = np.arange(count)

    def ours(metric, **options):
        return lambda: metric(Scores.from_logits(z), y, **options)

    def ours_given(metric, **options):
        return lambda: metric(Scores.from_probabilities(p), y, **options)

    def loss(kind):
        return lambda: kind().compute(CategoricalDirac(ty, count), CategoricalLogits(tz))

    def top():
        return p.max(axis=1), p.argmax(axis=1) == y

    yield "ECE, logits", ours(metrics.ece), {"torchmetrics": lambda: error(tz)}
    yield (
        "ECE, probabilities",
        ours_given(metrics.ece),
        {
            "torchmetrics": lambda: error(torch.from_numpy(p)),
            "netcal": lambda: netcal_metrics.ECE(15).measure(p, y),
        },
    )
    yield "MCE", ours(metrics.mce), {"torchmetrics": lambda: error(tz, norm="max")}
    yield (
        "Equal-mass ECE",
        ours_given(metrics.ece, binning="mass"),
        {"netcal": lambda: netcal_metrics.ECE(15, equal_intervals=False).measure(p, y)},
    )
    yield "Smooth ECE", ours_given(metrics.smooth_ece), {"relplot": lambda: relplot.smECE(*top())}
    yield (
        "Reliability table",
        ours_given(metrics.reliability),
        {"scikit-learn": lambda: calibration_curve(*top()[::-1], n_bins=15)},
    )
    yield (
        "Accuracy",
        ours(metrics.accuracy),
        {
            "scikit-learn": lambda: sklearn_metrics.accuracy_score(y, z.argmax(axis=1)),
            "torchmetrics": lambda: torchmetrics.multiclass_accuracy(tz, ty, count, "micro"),
        },
    )
    yield "NLL, logits", ours(metrics.nll), {"probmetrics": loss(LogLoss)}
    yield (
        "NLL, probabilities",
        ours_given(metrics.nll),
        {"scikit-learn": lambda: sklearn_metrics.log_loss(y, p, labels=known)},
    )
    yield "Brier score", ours(metrics.brier), {"probmetrics": loss(BrierLoss)}


def calibrator_jobs(z, p, y):
    def sklearn(method, values, rows):
        given = (GivenLogits if values is z else GivenProbabilities)().fit(values, y)
        whole = [(np.arange(0), np.arange(len(y[rows])))]  # one pass, not five folds
        model = CalibratedClassifierCV(FrozenEstimator(given), method=method, cv=whole)
        return partial(model.fit(values[rows], y[rows]).predict_proba, values)

    def from_probmetrics(kind, rows):
        logits, labels = torch.from_numpy(z), torch.from_numpy(y)
        model = kind().fit_torch(CategoricalLogits(logits[rows]), labels[rows])
        return lambda: model.predict_proba_torch(CategoricalLogits(logits)).get_probs()

    def unfitted_vector(rows):
        """At 1,000 classes the peers' fits take too long, and any parameters apply as fast."""
        model, logits = probmetrics.VectorScalingCalibrator(), torch.from_numpy(z)
        model.temp_, model.bias_ = torch.full((z.shape[1],), 2.0), torch.zeros(z.shape[1])
        return lambda: model.predict_proba_torch(CategoricalLogits(logits)).get_probs()

    def from_netcal(kind, rows):
        return partial(kind().fit(p[rows], y[rows]).transform, p)

    def ours(method, wrap, values, rows):
        model = calibrate.create(method).fit(wrap(values[rows]), y[rows])
        return lambda: model.transform(wrap(values)).probabilities

    logits, given = (Scores.from_logits, z), (Scores.from_probabilities, p)
    for method, source, peers in (
        (
            "temperature",
            logits,
            {
                "scikit-learn": partial(sklearn, "temperature", z),
                "probmetrics": partial(from_probmetrics, probmetrics.TemperatureScalingCalibrator),
            },
        ),
        (
            "vector",
            logits,
            {
                "probmetrics": partial(from_probmetrics, probmetrics.VectorScalingCalibrator),
                "netcal": partial(from_netcal, scaling.LogisticCalibration),
            },
        ),
        ("platt", logits, {"scikit-learn": partial(sklearn, "sigmoid", z)}),
        (
            "isotonic",
            given,
            {
                "scikit-learn": partial(sklearn, "isotonic", p),
                "netcal": partial(from_netcal, binning.IsotonicRegression),
            },
        ),
        ("histogram", given, {"netcal": partial(from_netcal, binning.HistogramBinning)}),
    ):
        fit = partial(ours, method, *source)
        fits = {name: partial(peer, slice(None)) for name, peer in peers.items()}
        yield f"{method}: fit", partial(fit, slice(None)), fits
        if method == "vector":
            peers = {"probmetrics": unfitted_vector}
        yield (
            f"{method}: apply",
            applied(fit),
            {name: applied(peer) for name, peer in peers.items()},
        )


def applied(fit):
    """A job that applies what `fit` returns. The fit happens in the untimed first call."""
    fitted = cache(lambda: fit(slice(FIT_ROWS)))
    job = lambda: fitted()()  # noqa: E731
    job.prepare = fitted
    return job


def conformal_jobs(z, p, y):
    half = len(y) // 2

    def ours(method):
        scores = Scores.from_probabilities(p)
        return (
            calibrate.Conformal(method=method).fit(scores[:half], y[:half]).predict(scores[half:])
        )

    def mapie(method):
        model = SplitConformalClassifier(GivenProbabilities().fit(p, y), conformity_score=method)
        return model.conformalize(p[:half], y[:half]).predict_set(p[half:])

    for method in ("lac", "aps"):
        yield f"{method.upper()} sets", partial(ours, method), {"MAPIE": partial(mapie, method)}


class OutOfPatience(BaseException):
    pass


def give_up(*_):
    raise OutOfPatience


def seconds(name, job, patience):
    """The best time; infinite past `patience`; None if the job fails or cannot be set up."""
    timing = False
    try:
        signal.alarm(SETUP_PATIENCE)
        getattr(job, "prepare", lambda: None)()
        timing = True
        signal.alarm(patience)
        return best_seconds(job, repeats=30, budget=0.3)
    except (OutOfPatience, ValueError, RuntimeError, IndexError) as error:
        if timing and isinstance(error, OutOfPatience):
            return np.inf
        print(f"{name} is left out: {error!r}", file=sys.stderr)
        return None
    finally:
        signal.alarm(0)


def rows_for(size, wanted):
    data = sample(*map(int, size.split("x")))
    for jobs in (metric_jobs, calibrator_jobs, conformal_jobs):
        for name, job, peers in jobs(*data):
            if wanted and not any(word in name for word in wanted):
                continue
            ours = seconds(name, job, 0)
            patience = max(PATIENCE, math.ceil(ours * (100 if name == "temperature: fit" else 4)))
            times = {peer: seconds(f"{name}, {peer}", run, patience) for peer, run in peers.items()}
            times = {peer: time for peer, time in times.items() if time is not None}
            cells = ["", "", ""]
            if times:
                peer = min(times, key=times.get)
                over, time = "> " * (times[peer] > patience), min(times[peer], patience)
                cells = [
                    "all" if over else peer,
                    f"{over}{time * 1000:.2f}",
                    f"{over}{time / ours:.1f}×",
                ]
            yield [name, f"{ours * 1000:.2f}", *cells]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, give_up)
    sizes = [word for word in sys.argv[1:] if re.fullmatch(r"\d+x\d+", word)]
    wanted = [word for word in sys.argv[1:] if word not in sizes]
    for size in sizes or SIZES:
        rows = list(rows_for(size, wanted))
        print_table([size, "Surefoot, ms", "Fastest peer", "ms", "Speed-up"], rows)
