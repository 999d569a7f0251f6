"""`--fast`: leaving out an encoder, if the user's own examples show that it adds nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surefoot.adapt import DefaultHead
from surefoot.adapt.task import Task
from surefoot.encode.tower import Tower

# Fewer examples than these cannot show that a shortcut is safe, so none is taken.
LEAST_PER_CLASS = 4
LEAST_EXAMPLES = 40
# The mean probability of held-out examples' own classes may fall by this much. It falls with
# accuracy and with calibration, is far less noisy than either, and falls about twice as far as
# accuracy does once the pool has been used.
TOLERANCE = 0.025


def cheapest_towers(towers: Sequence[Tower], task: Task) -> list[Tower]:
    """The one tower that does as well as all of them on `task`'s examples, or else all.

    The towers come in order of falling cost.
    """
    counts = np.bincount(task.labels, minlength=len(task.classes))
    if len(towers) > 1 and counts.min() >= LEAST_PER_CLASS and counts.sum() >= LEAST_EXAMPLES:
        full = _quality(task)
        for tower in reversed(towers):
            if _quality(restricted(task, [tower])) >= full - TOLERANCE:
                return [tower]
    return list(towers)


def restricted(task: Task, towers: Sequence[Tower]) -> Task:
    """The task with the views of these towers alone."""
    views = [view for tower in towers for view in tower.views]
    return replace(
        task,
        examples={view: task.examples[view] for view in views},
        pool={view: task.pool[view] for view in views},
    )


def _quality(task: Task) -> float:
    """NaN, which passes no comparison, unless the groups let every class be held out."""
    held_out = DefaultHead().fit(task).held_out_
    if held_out is None or (np.ptp(held_out.logits, axis=1) == 0).mean() > 0.5:
        return np.nan
    return float(np.exp(held_out.log_probability_of(task.labels)).mean())
