"""A new classifier from a run's examples and the answers since, written beside the answers."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from surefoot import report
from surefoot.classifier import Classifier, Predictions, Settings
from surefoot.io.runs import Run
from surefoot.io.tables import write_table
from surefoot.report.review.sheet import Rows, path_from
from surefoot.report.words import count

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
    examples = run_examples(run) | answers
    columns = {
        "path": [path_from(folder, image) for image in examples],
        **{name: [row.get(name) for row in examples.values()] for name in ("label", "group")},
    }
    write_table(columns, folder / "examples.csv")

    options = {f.name: run.settings[f.name] for f in fields(Settings) if f.name in run.settings}
    notes = []
    if options.get("prior") is not None:
        if {row["label"] for row in answers.values()} <= set(run.scores.classes):
            options["prior"] = dict(zip(run.scores.classes, options["prior"], strict=True))
        else:
            options["prior"] = None
            notes.append("The run's --prior has no share for the new classes, so it was not used.")
    classifier = Classifier(**options)
    fresh = classifier.classify(
        images,
        folder / "examples.csv",
        classes=run.scores.classes,
        target_accuracy=run.settings.get("target_accuracy"),
    )
    assert classifier.summary_ is not None
    if lost := classifier.summary_.skipped_examples:
        notes.append(f"{count(len(lost), 'example')} could not be read, such as {lost[0].path}.")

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


def run_examples(run: Run) -> Rows:
    """The examples that a run's classifier was fitted on."""
    known = run.settings.get("examples") or {"path": [], "label": [], "group": []}
    return {
        _real_folder(path): {"label": label, "group": str(group)}
        for path, label, group in zip(known["path"], known["label"], known["group"], strict=True)
    }


def _real_folder(path: str) -> str:
    return str(Path(path).parent.resolve() / Path(path).name)
