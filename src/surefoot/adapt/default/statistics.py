"""What is known of each class, and of the task, before self-training. None holds a feature.

Each is scaled to be about 1 in size, and capped where the weights have seen no larger one.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from surefoot.adapt.default.regressions import stacked
from surefoot.adapt.default.signals import FIT_UNIT
from surefoot.adapt.neighbours import independence
from surefoot.adapt.task import is_mixed

OF_CLASS = (
    "has_examples",
    "log_shots",
    "relative_shots",
    "name_bias",  # its name's mean logit
    "name_votes",  # its zero-shot share, against an even one
    "name_peak",  # how clearly its name wins on its best images
    "name_fit",  # how well its name fits its examples
    "example_votes",  # the share of the pool that its examples claim
    "example_remoteness",
    "name_only_votes",  # `name_votes`, if it has no examples while others have
    "name_only_peak",  # `name_peak`, likewise
    "name_only_unfamiliarity",  # likewise: how unlike the examples its name's images are
)
OF_TASK = (
    "any_examples",
    "mixed",  # some classes have examples and some do not
    "share_without_examples",
    "mean_log_shots",
    "shot_unevenness",
    "log_classes",
    "log_pool_per_class",
    "burstiness",
    "proximity",  # of the pool to the examples
    "mean_gap",  # between the pool and an even mix of examples, against what chance would give
    "scatter",  # of the pool's remoteness, which is wide if one class fills most of it
    "lopsidedness",  # the length of its mean point, likewise
    "name_trust",
    "name_skill",  # the mean `name_fit`
    "name_spread",  # how much the names' logits vary among the images
    "name_bias_spread",
    "name_vote_unevenness",
)
STATISTICS = (*OF_CLASS, *OF_TASK)


def describe(
    signals: Mapping[str, np.ndarray],
    points: np.ndarray,
    remoteness: np.ndarray,
    known: np.ndarray,
    mass: np.ndarray,
    bursts: np.ndarray,
    proximity: float,
    name_trust: float,
) -> np.ndarray:
    """(C, STATISTICS), from the rows' signals. The other arguments are as in `Problem`."""
    classes, pooled = known.shape[1], mass > 0
    shown = known.any(axis=1)
    worth = np.zeros(len(known), np.float32)
    worth[shown] = independence(bursts[shown])
    shots, taught = worth @ known, known.sum(axis=0) > 0
    # These weights average each class's examples, and then the classes that have any.
    of_class = known / np.maximum(known.sum(axis=0), 1)
    even_mix = of_class.sum(axis=1) / max(taught.sum(), 1)
    compared = bool(pooled.any() and shown.any())

    names, usual = signals["name_logit"], mass if pooled.any() else even_mix
    bias, centre = usual @ names, usual @ remoteness
    spread = np.sqrt(usual @ np.square(names - bias).mean(axis=1))
    fit = np.einsum("nc,nc->c", of_class, names - bias) / (spread + 0.1)
    wins = signals["name_probability"] + 1 / classes
    votes = mass @ signals["name_probability"] + 1 / classes
    log_votes, peak = np.log(votes * classes + 0.1) / 2, _peaks(names[pooled])
    claimed = FIT_UNIT * (mass @ signals["kernel_fit"]).clip(0) * taught.sum()
    unfamiliar = mass @ (wins * signals["unfamiliarity"]) / (votes + 0.01 / classes)
    unfamiliar -= mass @ signals["unfamiliarity"]
    gap = (even_mix - mass) @ points
    chance = np.square(even_mix[shown]) @ (1 / worth[shown]) + mass @ mass + 1e-9
    name_only = ~taught & taught.any()
    columns: dict[str, Any] = {
        "has_examples": taught,
        "log_shots": np.log1p(np.minimum(shots, 32)) / 2,
        "relative_shots": np.log((shots + 1) / (shots.mean() + 1)).clip(-2, 2),
        "name_bias": bias.clip(-3, 3),
        "name_votes": log_votes.clip(None, 1.5),
        "name_peak": peak,
        "name_fit": fit.clip(-4, 4) / 2,
        "example_votes": np.log(claimed.clip(0, 10) + 0.3) * taught * compared,
        "example_remoteness": 2 * ((remoteness - centre) @ of_class),
        "name_only_votes": log_votes.clip(None, 1.5) * name_only,
        "name_only_peak": peak * name_only,
        "name_only_unfamiliarity": 3 * unfamiliar,
        "any_examples": taught.any(),
        "mixed": is_mixed(taught),
        "share_without_examples": np.mean(~taught),
        "mean_log_shots": np.log1p(min(shots.mean(), 20)) / 2,
        "shot_unevenness": min(np.log1p(shots[taught]).std(), 1) if taught.any() else 0,
        "log_classes": np.log(min(classes, 60)) / 2 - 1,
        "log_pool_per_class": np.log1p(min(pooled.sum() / classes, 100)) / 2 - 1.5,
        "burstiness": 2 * (1 - len(np.unique(bursts[pooled])) / pooled.sum()) if mass.any() else 0,
        "proximity": (4 * proximity - 2) * compared,
        "mean_gap": min(np.log(gap @ gap / chance + 0.2), 2.5) * compared,
        "scatter": 5 * min(np.sqrt(mass @ np.square(remoteness - centre)), 0.6) - mass.sum(),
        "lopsidedness": 10 * min(float(np.linalg.norm(mass @ points)), 0.2),
        "name_trust": name_trust - 1,
        "name_skill": np.clip(fit @ shots / (shots.sum() + 4), -4, 4) / 2,
        "name_spread": np.log(min(spread, 2) + 0.1) / 2 + 0.5,
        "name_bias_spread": 2 * min(bias.std(), 2) - 0.5,
        "name_vote_unevenness": min(votes @ np.log(votes.clip(1e-9) * classes), 1.5),
    }
    return stacked(columns, STATISTICS)


def _peaks(names: np.ndarray) -> np.ndarray:
    if not len(names):
        return np.zeros(names.shape[1])
    leads = names - np.partition(names, -2, axis=1)[:, -2:].mean(axis=1, keepdims=True)
    return 2 * np.quantile(leads, 0.99, axis=0).clip(-1, 1)
