"""The default head as its callers see it, beyond the contract of every head."""

from dataclasses import replace

import numpy as np
import pytest

from surefoot import metrics
from surefoot._utils.rows import unit
from surefoot.adapt import Task
from surefoot.adapt.default import DefaultHead, fitting
from surefoot.adapt.zero_shot import ZeroShot
from surefoot.io.store import parts

WIDTHS = {"embedding": 64, "early": 40, "middle": 40, "late": 40, "ssl": 48}


class World:
    """Overlapping clusters, and names that point roughly at them."""

    def __init__(self, classes=5, apart=0.3, name_noise=0.7, seed=0):
        self.random = np.random.default_rng(seed)
        self.centres = {v: apart * self.random.normal(size=(classes, w)) for v, w in WIDTHS.items()}
        noise = unit(self.random.normal(size=(classes, WIDTHS["embedding"])))
        self.text = unit(unit(self.centres["embedding"]) + name_noise * noise)

    def draw(self, counts):
        labels = np.repeat(np.arange(len(self.text)), counts)
        views = {
            view: np.float32(centres[labels] + self.random.normal(size=centres[labels].shape))
            for view, centres in self.centres.items()
        }
        return views, labels

    def task(self, shots, pool):
        (examples, labels), (views, truth) = self.draw(shots), self.draw(pool)
        names = tuple(f"class {index}" for index in range(len(self.text)))
        return Task(names, examples, labels, np.arange(len(labels)), views, self.text, 20.0), truth


def rows_of(views, rows):
    return {view: features[rows] for view, features in views.items()}


def accuracy(head, views, truth):
    return np.mean(head.predict(views).predictions == truth)


def without_pool(task):
    return DefaultHead().fit(replace(task, pool=rows_of(task.pool, slice(0))))


@pytest.mark.parametrize("shots", [0, 1, 4])
def test_the_pool_raises_accuracy(shots):
    task, truth = World().task(shots, 80)
    gain = accuracy(DefaultHead().fit(task), task.pool, truth)
    assert gain > accuracy(without_pool(task), task.pool, truth) + 0.05


@pytest.mark.parametrize("pool", [[360, 10, 10, 10, 10], [130, 130, 130, 0, 0]], ids=str)
def test_a_skewed_pool_does_no_harm(pool):
    world = World(apart=0.4)
    task, truth = world.task(4, pool)
    head, alone = DefaultHead().fit(task), without_pool(task)
    assert accuracy(head, task.pool, truth) >= accuracy(alone, task.pool, truth) - 0.01
    views, labels = world.draw(100)
    assert np.bincount(labels, head.predict(views).predictions == labels).min() > 50


def test_names_alone_do_not_share_out_a_dominant_class():
    task, truth = World(apart=0.4, name_noise=0.4).task(0, [360, 10, 10, 10, 10])
    plain = accuracy(ZeroShot().fit(task), task.pool, truth)
    assert accuracy(DefaultHead().fit(task), task.pool, truth) >= plain - 0.01


def test_a_name_that_wins_the_pool_by_bias_gives_no_high_claim(shared_data):
    stored = np.load(shared_data / "features" / "blood_cells.npz")
    pool = {"embedding": stored["siglip"].astype(np.float32)}
    text = unit(stored["text"])
    text[0] += 0.1 * unit(pool["embedding"]).mean(axis=0)
    none = np.zeros(0, int)
    task = Task(tuple("abcdefgh"), rows_of(pool, none), none, none, pool, text, 100.0)
    head = DefaultHead().fit(task)
    assert (
        head.accuracy(head.predict(pool), pool).low < accuracy(head, pool, stored["labels"]) + 0.05
    )


def test_listed_classes_that_never_occur_take_few_images():
    task, truth = World(classes=8, apart=0.4).task([4] * 4 + [0] * 4, [80] * 4 + [0] * 4)
    predictions = DefaultHead().fit(task).predict(task.pool).predictions
    assert np.mean(predictions >= 4) < 0.05
    assert np.mean(predictions == truth) > 0.9


def test_pool_images_are_about_as_sure_as_new_ones():
    world = World(apart=0.22)
    task, _ = world.task(4, 80)
    head = DefaultHead().fit(task)
    pooled, new = (head.predict(views).confidence for views in (task.pool, world.draw(400)[0]))
    assert pooled.mean() == pytest.approx(new.mean(), abs=0.04)


def test_copies_in_the_pool_keep_the_answers_and_add_no_confidence():
    task, _ = World().task(2, 40)
    once = DefaultHead().fit(task).predict(task.pool)
    thrice = DefaultHead().fit(replace(task, pool=rows_of(task.pool, np.arange(600) % 200)))
    scores = thrice.predict(task.pool)
    assert np.mean(scores.predictions == once.predictions) > 0.97
    assert -0.05 < scores.confidence.mean() - once.confidence.mean() < 0.01


def test_labels_that_mean_nothing_are_not_believed():
    task, _ = World(apart=0.5).task(16, 80)
    random = np.random.default_rng(0)
    text = unit(random.normal(size=task.text.shape))
    head = DefaultHead().fit(replace(task, labels=random.permutation(task.labels), text=text))
    assert head.accuracy(head.predict(task.pool), task.pool).value < 0.45


def test_intervals_cover_the_truth():
    covered = []
    for seed in range(12):
        task, truth = World(apart=0.2 + 0.015 * seed, seed=seed).task(8, 50)
        head = DefaultHead().fit(task)
        estimate = head.accuracy(head.predict(task.pool), task.pool)
        covered.append(estimate.low <= accuracy(head, task.pool, truth) <= estimate.high)
    assert sum(covered) >= 9


def test_a_wide_interval_says_which_labels_would_narrow_it():
    for shots, advice in (
        (0, "Nothing checks this estimate: there are class names but no examples"),
        (1, "Nothing checks this estimate: with one example a class"),
        ([6, 6, 0, 6, 6], "most doubtful classes: class 2."),
    ):
        task, _ = World(apart=0.2).task(shots, 60)
        head = DefaultHead().fit(task)
        estimate = head.accuracy(head.predict(task.pool), task.pool)
        assert estimate.high - estimate.low > 0.1
        assert advice in estimate.evidence.reason
        assert "Label about 50" in estimate.evidence.reason
        assert estimate.unchecked == (shots in (0, 1))


def test_unfamiliar_images_lower_the_estimate_but_a_new_class_mix_does_not():
    world = World(apart=0.4)
    head = DefaultHead().fit(world.task(8, 80)[0])
    one_class, _ = world.draw([200, 0, 0, 0, 0])
    usual = head.accuracy(head.predict(one_class), one_class)
    assert usual.evidence.cause != "shift"
    moved = {v: x + world.random.normal(size=x.shape[1]) for v, x in world.draw(40)[0].items()}
    estimate = head.accuracy(head.predict(moved), moved)
    assert estimate.evidence.cause == "shift"
    assert estimate.low < usual.low - 0.15


def test_a_true_prior_raises_accuracy():
    task, truth = World(apart=0.2).task(1, [300, 40, 20, 20, 20])
    head = DefaultHead().fit(replace(task, prior=np.bincount(truth) / len(truth)))
    unaided = accuracy(DefaultHead().fit(task), task.pool, truth)
    assert accuracy(head, task.pool, truth) > unaided + 0.05


def test_two_hundred_examples_do_not_swallow_one():
    task, truth = World(classes=2, apart=0.4).task([200, 1], 100)
    for head in (DefaultHead().fit(task), without_pool(task)):
        assert np.bincount(truth, head.predict(task.pool).predictions == truth).min() > 60


@pytest.mark.parametrize("pool", [60, [60, 60, 60, 0, 0, 0], 0], ids=str)
def test_classes_with_examples_and_those_with_a_name_do_not_swallow_each_other(pool):
    world = World(classes=6, apart=0.4)
    (task, _), (views, truth) = world.task([16, 16, 16, 0, 0, 0], pool), world.draw(100)
    known = replace(task, classes=task.classes[:3], text=task.text[:3])
    heads = DefaultHead().fit(known).with_classes(task.classes, task.text), ZeroShot().fit(task)
    for side in (truth < 3, truth >= 3):
        ours, plain = (accuracy(head, rows_of(views, side), truth[side]) for head in heads)
        assert ours >= plain - 0.08


@pytest.mark.parametrize("shots", [1, 4])
def test_meaningless_or_misleading_names_do_no_harm(shots):
    world = World(apart=0.4)
    task, truth = world.task(shots, 60)

    def with_names(text):
        return accuracy(DefaultHead().fit(replace(task, text=text)), task.pool, truth)

    floor = with_names(0 * task.text) - 0.02
    assert with_names(np.roll(task.text, 1, axis=0)) >= floor
    # Names such as 001 and 002 lie close together. Four shots also expose random ones that do not.
    texts = world.random.normal(size=(8, 5, 64)) + 5 * (shots == 1) * world.random.normal(size=64)
    harmed = [with_names(unit(text)) < floor for text in texts]
    assert sum(harmed) <= (shots == 1)


def test_a_group_never_lies_on_both_sides_of_a_split(monkeypatch):
    task, _ = World().task(12, 10)
    task, splits = replace(task, groups=np.arange(60) // 3 % 7), []
    pose = fitting.Rows.problem

    def spy(rows, shown, *rest):
        splits.append(shown)
        return pose(rows, shown, *rest)

    monkeypatch.setattr(fitting.Rows, "problem", spy)
    DefaultHead().fit(task)
    assert len(splits) > 2
    for shown in splits:
        assert not set(task.groups[shown]) & set(np.delete(task.groups, shown))


def test_held_out_scores_expose_a_mislabelled_example():
    task, _ = World(apart=0.5).task([8, 8, 8, 8, 1], 40)
    labels = task.labels.copy()
    labels[0] = 1
    held_out = DefaultHead().fit(replace(task, labels=labels)).held_out_
    assert held_out.shifted_logit_of(labels).argmin() == held_out.predictions[0] == 0
    np.testing.assert_allclose(held_out.probabilities[-1], 0.2, atol=1e-6)
    assert DefaultHead().fit(World().task(1, 10)[0]).held_out_ is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shots", [0, 1, 3, [1, 0, 0], [3, 3, 0]], ids=str)
@pytest.mark.parametrize("pool", [0, [1, 0, 0], 1, 4], ids=str)
def test_works_on_next_to_nothing(shots, pool, tmp_path):
    world = World(classes=3, apart=1.0, name_noise=0.3)
    parts.save_file(DefaultHead().fit(world.task(shots, pool)[0]).to_part(), tmp_path / "head")
    head, (views, truth) = DefaultHead.from_part(parts.load_file(tmp_path / "head")), world.draw(30)
    assert accuracy(head, views, truth) > 0.9
    for rows in (slice(None), slice(1)):
        estimate = head.accuracy(head.predict(rows_of(views, rows)), rows_of(views, rows))
        assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1


@pytest.mark.filterwarnings("error")
def test_a_pool_of_one_image_over_and_over():
    task, _ = World().task(0, 1)
    task = replace(task, pool=rows_of(task.pool, [0] * 50))
    assert np.isfinite(DefaultHead().fit(task).predict(World().draw(3)[0]).logits).all()


@pytest.mark.parametrize("views", [("ssl",), ("embedding",), tuple(WIDTHS)[:4]], ids=str)
def test_reads_only_the_views_that_it_was_given(views):
    task, truth = World(apart=0.6).task(4, 40)
    examples, pool = ({view: part[view] for view in views} for part in (task.examples, task.pool))
    head = DefaultHead().fit(replace(task, examples=examples, pool=pool))
    assert head.views == DefaultHead.from_part(head.to_part()).views == views
    assert accuracy(head, pool, truth) > 0.9


def test_the_order_of_the_classes_does_not_matter():
    task, _ = World().task(1, 40)
    head, order = DefaultHead().fit(task), [3, 0, 4, 1, 2]
    shuffled = head.with_classes([task.classes[i] for i in order], task.text[order])
    expected = head.predict(task.pool).probabilities[:, order]
    np.testing.assert_allclose(shuffled.predict(task.pool).probabilities, expected, atol=0.01)


@pytest.mark.parametrize("shots", [[4] * 10, [16] * 5 + [0] * 5], ids=["four", "mixed"])
def test_satellite_tiles(shared_data, shots):
    stored = np.load(shared_data / "features" / "eurosat.npz")
    keys = dict(zip(WIDTHS, ["siglip", "layer3", "layer6", "layer9", "dinov2"], strict=True))
    views = {view: stored[key].astype(np.float32) for view, key in keys.items()}
    labels, test = stored["labels"], np.char.startswith(stored["paths"], "test/")
    shown = np.concatenate([np.flatnonzero((labels == c) & ~test)[:k] for c, k in enumerate(shots)])
    examples, pool = rows_of(views, shown), rows_of(views, test)
    names, text, scale = tuple(stored["classes"]), unit(stored["text"]), stored["logit_scale"]
    head = DefaultHead().fit(Task(names, examples, labels[shown], shown, pool, text, float(scale)))
    assert accuracy(head, pool, labels[test]) > 0.8
    assert metrics.ece(head.predict(pool), labels[test]) < 0.08
