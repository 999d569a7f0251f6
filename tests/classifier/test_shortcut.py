import numpy as np
import pytest

from surefoot import Classifier, InputError
from surefoot._utils.rows import unit
from surefoot.adapt import Task
from surefoot.classifier import shortcut
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.towers import ClipImageTower, DinoTower

ALL, PAIRS, OTHER_PAIRS, NOTHING = [0, 1, 2, 3], [0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 0]
WHOLE = ["vision-language", "dinov2"]


@pytest.fixture
def chosen(tiny_siglip, tiny_dino):
    """What is chosen if each view sees the four classes as the clusters that `sees` gives it."""
    towers = [
        ClipImageTower(Checkpoint.resolve(tiny_siglip)),
        DinoTower(Checkpoint.resolve(tiny_dino)),
    ]

    def choose(sees, shots=16, grouped=False):
        labels = np.repeat(np.arange(4), shots)

        def task_of(some):
            rng = np.random.default_rng(0)
            views = {
                view: np.float32(
                    3 * np.eye(16)[np.array(sees(view, " at " in tower.describe()))[labels]]
                    + np.random.default_rng(list(view.encode())).normal(1, 0.3, (len(labels), 16))
                )
                for tower in some
                for view in tower.views
            }
            groups = labels if grouped else np.arange(len(labels))
            pool, text = {view: x[:0] for view, x in views.items()}, unit(rng.normal(size=(4, 16)))
            return Task(tuple("abcd"), views, labels, groups, pool, text, 1.0)

        return [tower.describe() for tower in shortcut.cheapest_towers(towers, task_of)]

    return choose


def test_the_cheapest_towers_that_see_the_classes_are_chosen(chosen):
    assert chosen(lambda *_: ALL) == ["vision-language at 24 pixels to half its depth"]
    assert chosen(lambda view, _: ALL if view == "embedding" else NOTHING) == [
        "vision-language at 24 pixels"
    ]
    assert chosen(lambda _, coarse: PAIRS if coarse else ALL) == [
        "vision-language to half its depth"
    ]
    assert chosen(lambda view, _: PAIRS if view == "ssl" else OTHER_PAIRS) == [
        "vision-language at 24 pixels",
        "dinov2",
    ]


def test_nothing_is_cut_that_the_classes_need(chosen):
    def sees(view, coarse):
        return NOTHING if coarse else PAIRS if view == "ssl" else OTHER_PAIRS

    assert chosen(sees) == WHOLE


def test_no_shortcut_is_taken_without_evidence(chosen):
    assert chosen(lambda *_: ALL, shots=9) == WHOLE
    assert chosen(lambda *_: ALL, grouped=True) == WHOLE
    assert not len(shortcut.tried_rows(np.arange(300) % 100, 100))
    assert not len(shortcut.tried_rows(np.arange(300) % 10, 11))


def test_many_examples_are_sampled_evenly():
    labels = np.repeat(np.arange(100), 16)
    assert set(np.bincount(labels[shortcut.tried_rows(labels, 100)])) == {3}


@pytest.mark.usefixtures("offline")
def test_the_model_keeps_the_choice(tiny_siglip, colours, tmp_path, monkeypatch):
    monkeypatch.setattr(shortcut, "MIN_EXAMPLES", 30)
    classifier = Classifier(model=tiny_siglip, fast=True)
    first = classifier.classify(colours / "train", colours / "test")
    assert classifier.summary_.encoders == ["vision-language at 24 pixels to half its depth"]
    classifier.save(tmp_path / "model")
    loaded = Classifier.load(tmp_path / "model")
    assert [tower.describe() for tower in loaded.model_.towers] == classifier.summary_.encoders
    assert loaded.predict(colours / "train").labels == first.labels
    assert first.labels == [path.split("/")[0] for path in first.paths]
    with pytest.raises(InputError, match="without --fast"):
        loaded.with_added_classes("teal")
