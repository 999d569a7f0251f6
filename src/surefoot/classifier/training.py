"""From a data set to a model folder, by training a whole network."""

import os
from pathlib import Path

from surefoot.adapt.network_head import NetworkHead
from surefoot.classifier.model import Model
from surefoot.errors import choose
from surefoot.io.store.parts import check_model_folder
from surefoot.train.dataset import load_dataset
from surefoot.train.device import choose_device
from surefoot.train.loop import Training
from surefoot.train.losses import LOSSES
from surefoot.train.network import preprocessing_for
from surefoot.train.network_tower import NetworkTower
from surefoot.train.recipe import Recipe
from surefoot.train.results import Quality, TrainingSummary

CHECKPOINT = ".checkpoint.safetensors"


def train_model(
    dataset: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    recipe: Recipe,
    *,
    validation: float = 0.2,
    device: str = "auto",
) -> TrainingSummary:
    """Train on `dataset/train` and save a model. The same call resumes an interrupted run."""
    # What can be refused is refused before the images are read.
    choose(LOSSES, recipe.loss, "loss")
    choose_device(device)
    check_model_folder(Path(folder))

    data = load_dataset(dataset, preprocessing_for(recipe), validation=validation)
    training = Training(data, recipe, device=device)
    checkpoint = Path(folder) / CHECKPOINT
    training.run(checkpoint)

    head = NetworkHead(training.scores(data.validation), data.labels[data.validation])
    test = (
        Quality.of(training.scores(data.test), data.labels[data.test]) if len(data.test) else None
    )
    origin = {"method": "train", "model": recipe.model, "recipe": training.recipe.to_settings()}
    Model(data.classes, [NetworkTower.of(training.network)], head, origin=origin).save(folder)
    checkpoint.unlink()
    return TrainingSummary(
        recipe=training.recipe,
        classes=data.classes,
        train_images=len(training.rows),
        history=training.history,
        validation=Quality.of(head.reference, head.labels),
        test=test,
        skipped=data.skipped,
        conflicts=data.conflicts,
    )
