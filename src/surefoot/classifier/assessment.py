"""What a sample of the scored images says of them all: their accuracy, and which to label."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surefoot._utils.chunks import sampled_rows
from surefoot.classifier.labelled import counted_as_right
from surefoot.classifier.scoring import Scored
from surefoot.estimate import Estimate, Evidence
from surefoot.openset.selection import MAX_CANDIDATES, choose_to_label

SUGGESTIONS_PER_CLASS = 4
MIN_SUGGESTIONS = 60
NOTABLE_LOSS = 0.03


def estimate_accuracy(scored: Scored) -> Estimate:
    """The run's one estimate: of every row, with those that the user labelled counted as right."""
    if scored.labelled.all():
        return Estimate(1.0, 1.0, 1.0)
    sample, model = scored.sample, scored.scorer.model
    given = scored.scores[scored.positions(sample)]
    full = model.head.predict(sample.views) if model.cascade else given
    estimate = model.head.accuracy(full, sample.views)
    # What the first stage loses is measured here, so that it shows on images unlike the fit's.
    lost = float(np.mean(full.confidence - np.exp(full.log_probability_of(given.predictions))))
    confidence = scored.scores.confidence[~scored.labelled]
    if model.cascade or len(given) < len(confidence):
        shift = confidence.mean() - given.confidence.mean() - lost
        estimate = extrapolated(estimate, len(given), len(confidence), shift)
    if lost > NOTABLE_LOSS and estimate.evidence:
        reason = (
            f"{estimate.evidence.reason} The cascade costs about {100 * lost:.0f} points on these "
            "images: fit again with them as the unlabelled ones, or pass --no-cascade."
        )
        estimate = replace(estimate, evidence=replace(estimate.evidence, reason=reason))
    confirmed = model.origin.get("examples", {}).get("confirmed", ())
    return counted_as_right(doubted(estimate, confirmed), scored.labelled)


def doubted(estimate: Estimate, confirmed: Sequence[bool]) -> Estimate:
    """Examples that an earlier run labelled agree with a fit whether or not they are right."""
    if all(confirmed):
        return estimate
    low = estimate.low * float(np.mean(confirmed))
    reason = (
        f"Nothing checks this estimate: {len(confirmed) - sum(confirmed):,} of the examples still "
        "have an earlier run's own answer as their label. Set `reviewed` to true in the rows that "
        "you have looked at, and delete the others."
    )
    value = estimate.value - (estimate.low - low) / 2
    return Estimate(value, low, estimate.high, Evidence(cause="unchecked", reason=reason))


def extrapolated(estimate: Estimate, sampled: int, rows: int, shift: float) -> Estimate:
    """A sample's estimate, moved by `shift`, with the binomial spread of all `rows` for its own."""

    def margins(interval: Estimate) -> np.ndarray:
        return np.array([interval.value - interval.low, interval.high - interval.value])

    value = float(np.clip(estimate.value + shift, 0, 1))
    by_chance = margins(Estimate.of_proportion(estimate.value, sampled))
    doubt = np.sqrt(np.maximum(margins(estimate) ** 2 - by_chance**2, 0))
    below, above = np.hypot(doubt, margins(Estimate.of_proportion(value, rows))).tolist()
    return replace(estimate, value=value, low=max(value - below, 0), high=min(value + above, 1))


def worth_labelling(scored: Scored) -> np.ndarray:
    """Positions of the images whose labels would help most, the best first."""
    count = max(SUGGESTIONS_PER_CLASS * scored.scores.n_classes, MIN_SUGGESTIONS)
    novelty = scored.scorer.model.novelty
    if novelty is None or scored.labelled.all():
        doubtful = np.argsort(scored.scores.confidence, kind="stable")
        return doubtful[~scored.labelled[doubtful]][:count]
    sample = scored.sample.take(sampled_rows(len(scored.sample.rows), MAX_CANDIDATES))
    positions, images = scored.positions(sample), novelty.space.project(sample.views)
    return positions[choose_to_label(images, novelty.examples, scored.scores[positions], count)]
