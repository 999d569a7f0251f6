import numpy as np
import pytest

from surefoot import Scores


@pytest.fixture(scope="session")
def simulate():
    """Logits that are calibrated for even classes until a shift moves them."""

    def draw(rows=1500, n_classes=5, *, margin=2.5, shares=None, signal=1.0, offsets=0.0, seed=0):
        random = np.random.default_rng(seed)
        labels = random.choice(n_classes, rows, p=shares)
        features = signal * margin * np.eye(n_classes)[labels]
        features += random.standard_normal(features.shape) + offsets
        return Scores.from_logits(margin * features), labels

    return draw
