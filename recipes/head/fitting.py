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

STEPS = 280
USUAL_TRIALS, TRIALS = 100, {"eurosat": 130, "neu_steel": 130, "blood_cells": 130}
# Half the trials are made uneven, so these sets count twice to stand for tidy folders.
TIDY = ("eurosat", "neu_steel", "blood_cells", "grocery", "cifar100")


def fit_weights(trials: Mapping[str, Sequence[Trial]], steps: int = STEPS) -> Weights:
    """All three regressions, from each set's trials."""
    names = [*trials, *(name for name in trials if name in TIDY)]
    schedule = fit_schedule([trial for name in names for trial in trials[name]], steps)
    answers = {name: [Answers.of(one, schedule) for one in some] for name, some in trials.items()}
    chance = fit_chance([one for some in answers.values() for one in some])
    return Weights(schedule, chance, fit_spread(answers))


def main(features: Path) -> None:
    """Rewrite both files of weights, from a folder with the features of every set."""
    torch.set_num_threads(1)  # the tensors are small
    torch.set_flush_denormal(True)
    names = [name for fold in FOLDS for name in fold]
    trials = {
        name: draw_trials(features / f"{name}.npz", TRIALS.get(name, USUAL_TRIALS))
        for name in names
    }
    weights.PATH.write_text(json.dumps(fit_weights(trials).to_record(), indent=1) + "\n", "utf-8")
    without = (fit_weights({n: trials[n] for n in names if n not in fold}) for fold in FOLDS)
    HELD_OUT.write_text(json.dumps([one.to_record() for one in without]) + "\n", "utf-8")
