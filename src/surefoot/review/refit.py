"""A new classifier from a run's examples and the answers since, written beside the answers."""

from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from surefoot import report
from surefoot.classifier import Classifier, Predictions, Settings
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.text import TextSide
from surefoot.errors import InputError
from surefoot.io.images.examples import Examples
from surefoot.io.store.runs import Run, as_text
from surefoot.io.tables.files import write_table
from surefoot.report.words import count
from surefoot.review.sheet import Rows, path_from

TABLE = "predictions.csv"


@dataclass(frozen=True, eq=False, repr=False)
class Reviewed(Predictions):
    """Predictions whose table gives a person's answer, by row, wherever there is one."""

    answers: dict[int, str]

    def columns(self) -> dict[str, Any]:
        columns = super().columns()
        reviewed = np.isin(np.arange(len(self)), list(self.answers))
        for row, label in self.answers.items():
            if label != columns["label"][row]:
                columns["runner_up"][row] = columns["label"][row]
            columns["label"][row] = label
        settled = {"confidence": 1, "runner_up_confidence": 0, "unknown": False, "check": False}
        for name in settled.keys() & columns.keys():
            columns[name] = np.where(reviewed, settled[name], columns[name])
        return columns | {"reviewed": reviewed}


def refit(run: Run, images: list[str], answers: Rows, folder: Path) -> list[str]:
    """Classify the run's `images` again, with its settings. Gives what its owner should know."""
    if run.settings.get("method") == "train":
        raise InputError("A trained network cannot be refitted here. Run `surefoot train` again.")
    examples = run_examples(run)
    for image, row in answers.items():
        examples[image] = examples.get(image, {}) | row
    labels, groups = ([row.get(key, "") for row in examples.values()] for key in ("label", "group"))
    paths = [as_text(path_from(folder, image)) for image in examples]
    write_table({"path": paths, "label": labels, "group": groups}, folder / "examples.csv")
    classes = tuple(dict.fromkeys([*run.scores.classes, *labels]))

    options = {f.name: run.settings[f.name] for f in fields(Settings) if f.name in run.settings}
    notes = []
    if options.get("prior") is not None and len(options["prior"]) != len(classes):
        options["prior"] = None
        notes.append("The classes have changed since --prior was given, so it was not used.")
    classifier = Classifier(**options)
    fresh = classifier.classify(
        images,
        Examples(list(examples), labels, groups, classes),
        target_accuracy=run.settings.get("target_accuracy"),
    )
    assert classifier.summary_ is not None
    if lost := classifier.summary_.skipped_examples:
        notes.append(
            f"{count(len(lost), 'example')} could not be read, such as {as_text(lost[0].path)}."
        )

    names = dict(zip(images, run.paths, strict=True))
    changes: dict[str, Any] = {
        "root": run.root,
        "paths": [names[image] for image in fresh.paths],
        "skipped": run.skipped + fresh.skipped,
        "origin": fresh.origin | {"refit_of": run.fingerprint},
        "answers": {
            row: answers[image]["label"]
            for row, image in enumerate(fresh.paths)
            if image in answers
        },
    }
    result = Reviewed(**{f.name: getattr(fresh, f.name) for f in fields(fresh)} | changes)
    result.save(folder / TABLE)
    report.page(result, fit=classifier.summary_).save(folder / "report.html")
    return notes


def prepare_class(run: Run, name: str) -> None:
    """Put a new class's prompt in the cache. Loading PyTorch for it outlasts a refit."""
    if "template" in run.settings:
        with suppress(InputError, OSError):  # the refit will meet the same error, and report it
            TextSide(Checkpoint.resolve(run.settings["model"]), run.settings["template"]).embed(
                [name]
            )


def run_examples(run: Run) -> Rows:
    """The examples that a run's classifier was fitted on."""
    known = run.settings.get("examples") or {"path": [], "label": [], "group": []}
    return {
        _real_folder(path): {"label": label, "group": str(group)}
        for path, label, group in zip(known["path"], known["label"], known["group"], strict=True)
        if label in run.scores.classes  # `predict --classes` may have left some out
    }


def _real_folder(path: str) -> str:
    return str(Path(path).parent.resolve() / Path(path).name)
