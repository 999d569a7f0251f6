"""Which unlabelled images to learn from."""

import numpy as np

from surefoot.adapt.default.names import names_of
from surefoot.adapt.default.space import Space
from surefoot.adapt.task import Task

MAX_POOL = 6000  # more adds time, and size to the stored model
# Even pools of nine data sets mostly stay under both; pools of 90% one class mostly pass one.
MAX_VOTES, MAX_SCATTER = 2 / 3, 0.17


def is_safe(task: Task) -> bool:
    """Whether self-training on the pool is likelier to help than to harm.

    It is not with fewer images than classes. Nor is it if one class may dominate and there are
    only names to go by: nothing would then stop that class from being shared out among the rest.
    """
    names = names_of(task, task.pool)
    if len(names) < len(task.classes):
        return False
    if len(task.labels) or task.prior is not None:
        return True
    votes = np.bincount(names.argmax(axis=1)).max() / len(names)
    remoteness = Space.fit(task.pool).join(task.pool)[1]
    return bool(votes <= MAX_VOTES and remoteness.std() <= MAX_SCATTER)
