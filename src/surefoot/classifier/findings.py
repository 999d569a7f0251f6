"""What held-out examples show: how far confidence holds, and which labels look wrong."""

from dataclasses import dataclass

import numpy as np

from surefoot import metrics
from surefoot.classifier.examples import shown_path
from surefoot.scores import Scores

# An example is suspect if, held out, another class is this many times as likely as its label.
SUSPECT_ODDS = 7
EXAMPLES_PER_BIN = 12
MAX_BINS = 10


@dataclass(frozen=True)
class Suspect:
    """An example that looks mislabelled: held out, it is taken for another class.

    Attributes:
        path: The way to it that is fit to show.
        file: Its absolute path.
    """

    path: str
    label: str
    looks_like: str
    confidence: float
    file: str


def reliability(held_out: Scores | None, labels: np.ndarray) -> tuple[metrics.ReliabilityBin, ...]:
    """Confidence against accuracy, on the examples that could be held out."""
    if held_out is None:
        return ()
    rows = _was_held_out(held_out, labels)
    bins = min(int(rows.sum()) // EXAMPLES_PER_BIN, MAX_BINS)
    return metrics.reliability(held_out[rows], labels[rows], bins, binning="mass") if bins else ()


def suspects(held_out: Scores | None, labels: np.ndarray, paths: list[str]) -> list[Suspect]:
    """Examples that look mislabelled, the clearest first."""
    if held_out is None:
        return []
    log_odds = -held_out.shifted_logit_of(labels) * _was_held_out(held_out, labels)
    classes = held_out.classes
    return [
        Suspect(
            shown_path(paths[row]),
            classes[labels[row]],
            classes[held_out.predictions[row]],
            float(held_out.confidence[row]),
            paths[row],
        )
        for row in np.argsort(-log_odds, kind="stable")
        if log_odds[row] > np.log(SUSPECT_ODDS)
    ]


def _was_held_out(held_out: Scores, labels: np.ndarray) -> np.ndarray:
    """A class cannot spare its only example, and a head gives even scores where it has none."""
    return (np.bincount(labels)[labels] > 1) & (np.ptp(held_out.logits, axis=1) > 0)
