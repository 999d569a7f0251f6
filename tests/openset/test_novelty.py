import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from surefoot import Scores
from surefoot._utils.rows import unit
from surefoot.adapt import Task
from surefoot.adapt.neighbours import nearest
from surefoot.adapt.space import Space
from surefoot.openset.novelty import THRESHOLD, Novelty
from surefoot.openset.selection import choose_to_label

CENTRES = unit(np.random.default_rng(0).normal(size=(6, 48)))


def images(classes, seed):
    noise = np.random.default_rng(seed).normal(0, 0.09, (len(classes), 48))
    return {"embedding": (CENTRES[classes] + noise).astype(np.float32)}


def fitted(pool_classes, shots=4):
    """Classes 0 to 3 are known, by examples and by name."""
    labels = np.repeat(np.arange(4), shots)
    examples, pool = images(labels, 1), images(pool_classes, 2)
    return Novelty.fit(Task(tuple("abcd"), examples, labels, labels, pool, CENTRES[:4], 10.0))


@pytest.mark.parametrize("shots", [0, 1, 4])
@pytest.mark.parametrize("in_pool", [4, 5])
def test_a_class_that_nobody_named_is_flagged(shots, in_pool):
    truth = np.arange(300) % 5
    scores = fitted(np.arange(200) % in_pool, shots).score(images(truth, 3))
    assert roc_auc_score(truth == 4, scores) > 0.98
    assert np.mean(scores[truth == 4] > THRESHOLD) > 0.8
    assert np.mean(scores[truth < 4] > THRESHOLD) < 0.12


def test_examples_alone_are_enough():
    truth = np.arange(300) % 5
    assert roc_auc_score(truth == 4, fitted(np.zeros(0, int)).score(images(truth, 3))) > 0.98


@pytest.mark.parametrize("common", [180, 900])
def test_a_common_class_is_no_novelty(common):
    pool = np.repeat(np.arange(4), [common, 70, 70, 70])
    assert np.mean(fitted(pool).score(images(np.arange(200) % 4, 3)) > THRESHOLD) < 0.05


def test_an_image_far_outside_the_fit_is_unknown_whichever_class_it_leans_to():
    def tight(classes, seed):
        return {"ssl": images(classes, seed)["embedding"]}

    labels = np.repeat(np.arange(4), 4)
    task = Task(
        tuple("abcd"),
        tight(labels, 1),
        labels,
        labels,
        tight(np.arange(200) % 4, 2),
        CENTRES[:4],
        1,
    )
    novelty, known = Novelty.fit(task), tight(np.arange(100) % 4, 3)
    assert np.mean(novelty.score(known) > THRESHOLD) < 0.1
    assert (novelty.score({"ssl": 3 * known["ssl"]}) > THRESHOLD).all()


def test_an_added_name_makes_its_images_known():
    novelty = Novelty.from_part(fitted(np.arange(200) % 5).to_part())
    wider = novelty.with_classes("abcd", "eabcd", CENTRES[[4, 0, 1, 2, 3]])
    strangers = images(np.full(50, 4), 3)
    assert np.median(wider.score(strangers)) < THRESHOLD < np.median(novelty.score(strangers))


def test_the_space_keeps_similarities():
    views = images(np.arange(400) % 6, 0)
    centred = unit(unit(views["embedding"]) - unit(views["embedding"]).mean(axis=0))
    rows = Space.fit(views).project(views)
    assert np.allclose(rows @ rows.T, centred @ centred.T, atol=1e-4)
    assert (nearest(rows, rows, 3)[0] == np.argsort(-rows @ rows.T)[:, :3]).all()


def test_the_first_labels_go_to_the_clusters_that_have_none():
    truth = np.arange(180) % 6
    scores = Scores.from_logits(np.zeros((180, 2)))
    chosen = choose_to_label(images(truth, 0)["embedding"], CENTRES[:2], scores, 12)
    assert sorted(truth[chosen[:4]]) == [2, 3, 4, 5]
    assert len(set(chosen)) == 12
