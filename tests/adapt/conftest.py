import numpy as np
import pytest

from surefoot._utils.rows import unit
from surefoot.adapt import Task
from surefoot.classifier.methods import HEAD_METHODS, create_head


@pytest.fixture(scope="session")
def toy_task():
    """Make a task of noisy clusters with useful names, and the true labels of its pool."""
    views = sorted({view for method in HEAD_METHODS for view in create_head(method).views})

    def make(shots, *, pool=120, noise=0.12, seed=0):
        random = np.random.default_rng(seed)
        count, width = len(shots), 24
        centres = {view: unit(random.normal(size=(count, width))) for view in views}
        text = unit(centres["embedding"] + 0.1 * random.normal(size=(count, width)))

        def draw(labels):
            return {
                view: np.float32(3 * (c[labels] + noise * random.normal(size=(len(labels), width))))
                for view, c in centres.items()
            }

        labels, truth = np.repeat(np.arange(count), shots), np.arange(pool) % count
        classes = tuple("abcdefgh"[:count])
        groups = np.arange(len(labels))
        return Task(classes, draw(labels), labels, groups, draw(truth), text, 10.0), truth

    return make
