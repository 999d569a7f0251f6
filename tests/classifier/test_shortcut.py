from types import SimpleNamespace

import numpy as np
import pytest

from surefoot import Classifier, InputError
from surefoot.adapt import Task
from surefoot.adapt.zero_shot import unit
from surefoot.classifier import shortcut

LARGE, SMALL = SimpleNamespace(views=("embedding",)), SimpleNamespace(views=("ssl",))


def towers_for(large_sees, small_sees, shots=16, groups=None):
    """Each tower sees the four classes as the clusters that it is given."""
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(4), shots)
    views = {
        view: np.float32(
            3 * np.eye(16)[np.array(sees)[labels]] + rng.normal(1, 0.3, (len(labels), 16))
        )
        for view, sees in {"embedding": large_sees, "ssl": small_sees}.items()
    }
    groups = np.arange(len(labels)) if groups is None else groups(labels)
    pool, text = {view: rows[:0] for view, rows in views.items()}, unit(rng.normal(size=(4, 16)))
    task = Task(tuple("abcd"), views, labels, groups, pool, text, 1.0)
    return shortcut.cheapest_towers([LARGE, SMALL], task)


def test_a_tower_is_left_out_only_if_it_adds_nothing():
    assert towers_for([0, 1, 2, 3], [0, 1, 2, 3]) == [SMALL]
    assert towers_for([0, 1, 2, 3], [0, 0, 1, 1]) == [LARGE]
    assert towers_for([0, 1, 0, 1], [0, 0, 1, 1]) == [LARGE, SMALL]


def test_no_shortcut_is_taken_without_evidence():
    assert towers_for([0, 1, 2, 3], [0, 1, 2, 3], shots=3) == [LARGE, SMALL]
    assert towers_for([0, 1, 2, 3], [0, 1, 2, 3], groups=lambda labels: labels) == [LARGE, SMALL]


@pytest.mark.usefixtures("offline")
def test_the_model_keeps_the_choice(tiny_siglip, colours, tmp_path, monkeypatch):
    monkeypatch.setattr(shortcut, "LEAST_EXAMPLES", 30)
    classifier = Classifier(model=tiny_siglip, fast=True)
    first = classifier.classify(colours / "train", colours / "test")
    assert classifier.summary_.encoders == ["dinov2"]
    classifier.save(tmp_path / "model")
    loaded = Classifier.load(tmp_path / "model")
    assert [tower.kind for tower in loaded.model_.towers] == ["dinov2"]
    assert loaded.predict(colours / "train").labels == first.labels
    assert first.labels == [path.split("/")[0] for path in first.paths]
    with pytest.raises(InputError, match="without --fast"):
        loaded.with_added_classes("teal")
