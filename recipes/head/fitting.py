"""Fit the head's weights: for the package, and without each fold's sets for the benchmarks."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

from recipes.head import FOLDS, HELD_OUT
from recipes.head.confidence import Answers, fit_chance, fit_spread
from recipes.head.schedule import fit_schedule
from recipes.head.trials import Trial, draw_trials
from surefoot.adapt.default import weights
from surefoot.adapt.default.weights import Weights

TRIALS_PER_SET, STEPS = 90, 400


def fit_weights(trials: Mapping[str, Sequence[Trial]], steps: int = STEPS) -> Weights:
    """All three regressions, from each set's trials."""
    schedule = fit_schedule([trial for some in trials.values() for trial in some], steps)
    answers = {name: [Answers.of(one, schedule) for one in some] for name, some in trials.items()}
    chance = fit_chance([one for some in answers.values() for one in some])
    return Weights(schedule, chance, fit_spread(answers))


def main(features: Path) -> None:
    """Rewrite both files of weights, from a folder with the features of every set."""
    torch.set_num_threads(1)  # the tensors are small
    torch.set_flush_denormal(True)
    names = [name for fold in FOLDS for name in fold]
    trials = {name: draw_trials(features / f"{name}.npz", TRIALS_PER_SET) for name in names}
    weights.PATH.write_text(json.dumps(fit_weights(trials).to_record(), indent=1) + "\n", "utf-8")
    without = (fit_weights({n: trials[n] for n in names if n not in fold}) for fold in FOLDS)
    HELD_OUT.write_text(json.dumps([one.to_record() for one in without]) + "\n", "utf-8")
