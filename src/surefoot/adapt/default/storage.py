"""The stored form of the default head: its function, and the task that new classes need."""

import numpy as np

from surefoot._utils.part import Part
from surefoot.adapt.default.fitting import Fitted
from surefoot.adapt.default.readout import Readout
from surefoot.adapt.default.weights import Weights
from surefoot.adapt.space import Space
from surefoot.adapt.task import Task
from surefoot.adapt.validation import Validation

FEATURES = np.float16  # as in the feature cache


def to_part(task: Task, fitted: Fitted) -> Part:
    """The task, with the function as its part "fitted"."""
    arrays = {"labels": task.labels, "groups": task.groups, "text": task.text}
    if task.prior is not None:
        arrays["prior"] = task.prior
    for side, views in (("examples", task.examples), ("pool", task.pool)):
        arrays |= {f"{side}.{view}": _compact(rows) for view, rows in views.items()}
    settings = {
        "classes": list(task.classes),
        "views": list(task.examples),
        "logit_scale": float(task.logit_scale),
    }
    function = Part(
        "self-trained",
        {"weights": fitted.weights.to_record(), "shift": fitted.shift},
        {"labels": fitted.labels},
        {
            "space": fitted.space.to_part(),
            "readout": fitted.readout.to_part(),
            "validation": fitted.validation.to_part(),
        },
    )
    return Part("auto", settings, arrays, {"fitted": function})


def task_of(part: Part) -> Task:
    """The task, which every format holds under the same keys."""
    arrays, settings = part.arrays, part.settings
    examples, pool = (
        {view: arrays[f"{side}.{view}"] for view in settings["views"]}
        for side in ("examples", "pool")
    )
    return Task(
        tuple(settings["classes"]),
        examples,
        arrays["labels"],
        arrays["groups"],
        pool,
        arrays["text"],
        settings["logit_scale"],
        arrays.get("prior"),
    )


def fitted_of(part: Part) -> Fitted | None:
    """The function. None for format 1, whose head is fitted again from its task."""
    if "fitted" not in part.parts:
        return None
    function = part.parts["fitted"]
    return Fitted(
        Space.from_part(function.parts["space"]),
        Readout.from_part(function.parts["readout"]),
        Weights.from_record(function.settings["weights"]),
        Validation.from_part(function.parts["validation"]),
        function.arrays["labels"],
        function.settings["shift"],
    )


def _compact(rows: np.ndarray) -> np.ndarray:
    """In half precision, unless a user's own embeddings lie outside its range."""
    largest = np.abs(rows).max(initial=0)
    return rows.astype(FEATURES if largest == 0 or 1e-2 < largest < 6e4 else np.float32)
