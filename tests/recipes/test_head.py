"""The head's recipe, on a small made-up set."""

import numpy as np
import pytest
import torch

from recipes.features import KEYS
from recipes.head import FOLDS, weights_without
from recipes.head.fitting import fit_weights
from recipes.head.schedule import fit_schedule, loss_of
from recipes.head.tasks import Episode, Source
from recipes.head.trials import Trial, draw_trials
from recipes.manifest import IMAGE_SETS
from surefoot.adapt import DefaultHead, Task
from surefoot.adapt.default.regressions import Regression
from surefoot.adapt.default.self_training import self_train
from surefoot.adapt.default.weights import Weights, shipped


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    random, labels = np.random.default_rng(0), np.arange(160) % 4
    centres = random.normal(size=(4, 24)) / 4
    views = {key: centres[labels] + random.normal(size=(160, 24)) for key in KEYS.values()}
    paths = ["train/" if row < 60 else "test/" for row in range(160)]
    file = tmp_path_factory.mktemp("features") / "made_up.npz"
    np.savez(file, paths=paths, labels=labels, text=centres, logit_scale=10.0, **views)
    return file


def test_the_recipe_runs_the_head_that_users_run(features):
    source = Source.read(features)
    examples, pool = ({v: x[rows] for v, x in source.views.items()} for rows in np.s_[:8, 60:])
    task = Task(tuple("abcd"), examples, source.labels[:8], np.arange(8), pool, source.text, 10.0)
    trial = Trial.of(Episode(task, {v: x[:0] for v, x in pool.items()}, source.labels[60:]))
    plain = shipped().schedule
    tensors = map(torch.tensor, (plain.weights, plain.intercept))
    logits = self_train(
        trial.problem, Regression(plain.inputs, plain.outputs, *tensors), torch
    ).logits
    assert (logits[8:].argmax(1).numpy() == DefaultHead().fit(task).predict(pool).predictions).all()


def test_fitting_lowers_the_loss_and_gives_weights_that_load(features):
    trials = draw_trials(features, 8)
    weights = fit_weights({"one": trials[:4], "other": trials[4:]}, steps=8)
    before, after = (
        sum(loss_of(trial, schedule) for trial in trials)
        for schedule in (fit_schedule(trials, 0), weights.schedule)
    )
    assert after < before
    assert Weights.from_record(weights.to_record()).chance.weights.any()


def test_every_set_of_the_manifest_has_weights_that_never_saw_it():
    assert sorted(name for fold in FOLDS for name in fold) == sorted(IMAGE_SETS)
    for fold in FOLDS:
        assert weights_without(fold[0]).to_record() != shipped().to_record()
