"""The stored form of the default head: its function, and the task that new classes need."""

from dataclasses import fields, is_dataclass
from typing import Any, get_origin

import numpy as np

from surefoot._utils.part import Part
from surefoot.adapt.default.fitting import Fitted
from surefoot.adapt.task import Task

FEATURES = np.float16  # as in the feature cache


def to_part(task: Task, fitted: Fitted) -> Part:
    arrays = {"labels": task.labels, "groups": task.groups, "text": task.text, "prior": task.prior}
    for side, views in (("examples", task.examples), ("pool", task.pool)):
        arrays |= {f"{side}.{view}": rows.astype(FEATURES) for view, rows in views.items()}
    settings = {
        "classes": list(task.classes),
        "views": list(task.examples),
        "logit_scale": float(task.logit_scale),
    }
    present = {name: array for name, array in arrays.items() if array is not None}
    return Part("auto", settings, present | _flattened(fitted, "fitted"))


def from_part(part: Part) -> tuple[Task, Fitted]:
    arrays, settings = part.arrays, part.settings
    examples, pool = (
        {view: arrays[f"{side}.{view}"] for view in settings["views"]}
        for side in ("examples", "pool")
    )
    task = Task(
        tuple(settings["classes"]),
        examples,
        arrays["labels"],
        arrays["groups"],
        pool,
        arrays["text"],
        settings["logit_scale"],
        arrays.get("prior"),
    )
    return task, _rebuilt(Fitted, arrays, "fitted")


def _flattened(value: Any, name: str) -> dict[str, np.ndarray]:
    """The arrays in nested dataclasses and dictionaries, under dotted names."""
    if isinstance(value, np.ndarray):
        return {name: np.ascontiguousarray(value)}
    members = vars(value) if is_dataclass(value) else value
    nested = (_flattened(member, f"{name}.{key}") for key, member in members.items())
    return {key: array for arrays in nested for key, array in arrays.items()}


def _rebuilt(kind: Any, arrays: dict[str, np.ndarray], name: str) -> Any:
    if get_origin(kind) is dict:
        start = f"{name}."
        return {key.removeprefix(start): x for key, x in arrays.items() if key.startswith(start)}
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(*(_rebuilt(f.type, arrays, f"{name}.{f.name}") for f in fields(kind)))
    return arrays[name]
