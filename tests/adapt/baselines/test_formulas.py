"""Each method against its published formula, written slowly."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression

from surefoot.adapt.svl import with_pseudo_labels
from surefoot.classifier.methods import create_head
from surefoot.scores import Scores


def normalised(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


@pytest.fixture
def case(toy_task):
    """A hard task, with its unit examples and pool, one-hot labels and zero-shot logits."""
    task, _ = toy_task([3, 3, 3], pool=30, noise=0.4)
    shots, pool = (
        normalised(part["embedding"].astype(float)) for part in (task.examples, task.pool)
    )
    return task, shots, pool, np.eye(3)[task.labels], 10 * pool @ task.text.T


def logits_at(method, task, **setting):
    head = create_head(method)
    return head.logits(next(head.learn(task, [setting])), task.pool)


def test_zero_shot_ignores_the_examples(case):
    task, *_, zero_shot = case
    logits = create_head("zero-shot").fit(task).predict(task.pool).logits
    np.testing.assert_allclose(logits, zero_shot, atol=1e-5)


@pytest.mark.parametrize("shots", [[3, 3], [3, 3, 3]], ids=str)
def test_linear_probe(toy_task, shots):
    task, _ = toy_task(shots, noise=0.4)
    peer = LogisticRegression(C=10, tol=1e-8).fit(
        normalised(task.examples["embedding"]), task.labels
    )
    expected = peer.predict_proba(normalised(task.pool["embedding"]))
    np.testing.assert_allclose(
        softmax(logits_at("linear-probe", task, C=10), 1), expected, atol=5e-3
    )


def test_tip_adapter(case):
    task, shots, pool, targets, zero_shot = case
    expected = zero_shot + 3 * np.exp(-5.5 * (1 - pool @ shots.T)) @ targets
    np.testing.assert_allclose(
        logits_at("tip-adapter", task, alpha=3, beta=5.5), expected, atol=1e-4
    )


def test_gda(case):
    task, shots, pool, _, zero_shot = case
    means = np.array([shots[task.labels == k].mean(0) for k in range(3)])
    covariance = np.cov((shots - means[task.labels]).T)
    precision = 24 * np.linalg.pinv(8 * covariance + np.trace(covariance) * np.eye(24))
    own = np.array([[f @ precision @ m - m @ precision @ m / 2 for m in means] for f in pool])
    np.testing.assert_allclose(logits_at("gda", task, alpha=0.1), zero_shot + 0.1 * own, atol=1e-4)


def test_proker(case):
    task, shots, pool, targets, _ = case
    # On unit vectors, exp(−β(1 − cosine)) is the RBF kernel with γ = β / 2.
    ridge = KernelRidge(alpha=0.1, kernel="rbf", gamma=1).fit(shots, targets - shots @ task.text.T)
    expected = pool @ task.text.T + ridge.predict(pool)
    np.testing.assert_allclose(logits_at("proker", task, beta=2, penalty=0.1), expected, atol=1e-4)


def test_transclip(case):
    task, shots, pool, targets, zero_shot = case
    nodes = np.concatenate([pool, shots])
    graph = np.zeros((39, 39))
    for i, cosines in enumerate(nodes @ nodes.T):
        nearest = np.argsort(-cosines)[1:4]
        graph[i, nearest] = cosines[nearest]
    prior = softmax(zero_shot, 1)
    q = np.concatenate([prior, targets])
    mass = np.r_[np.full(30, 1 / 30), np.full(9, 50 * 0.02 / 9)]
    means, variance = normalised(targets.T @ shots), 1 / 24
    for _ in range(10):
        likelihood = -((pool[:, None] - means) ** 2 / variance).sum(2) / 2
        for _ in range(5):
            new = prior**0.5 * np.exp(likelihood / 50 + ((graph + graph.T) @ q)[:30] / 6)
            q[:30] = new / new.sum(1, keepdims=True)
        means = normalised((mass[:, None] * q).T @ nodes)
        variance = np.einsum("i,ik,ikd->d", mass, q, (nodes[:, None] - means) ** 2) / mass.sum()

    head = create_head("transclip")
    weights = next(head.learn(task, [{"gamma": 0.02}]))
    np.testing.assert_allclose(weights["assignments"], q, atol=1e-4)
    step = softmax(np.log(prior) / 2 + likelihood / 50 + (2 * graph @ q)[:30] / 6, 1)
    np.testing.assert_allclose(softmax(head.logits(weights, task.pool), 1), step, atol=1e-4)


def test_svl_adapter_blends_by_mean_zero_shot_confidence(case):
    task, *_, zero_shot = case
    share = softmax(zero_shot, 1).max(1).mean()
    adapter = logits_at("svl-adapter", task, **{"lambda": 0.0})
    expected = share * zero_shot + (1 - share) * adapter
    np.testing.assert_allclose(logits_at("svl-adapter-auto", task), expected, atol=1e-4)


@pytest.mark.parametrize(("useless", "low", "high"), [("embedding", 0, 0.5), ("ssl", 0.5, 1)])
def test_tuned_lambda_leans_on_the_useful_view(toy_task, useless, low, high):
    task, _ = toy_task([8, 8, 8])
    noise = np.random.default_rng(1).normal(size=(24, 24)).astype(np.float32)
    head = create_head("svl-adapter").fit(replace(task, examples=task.examples | {useless: noise}))
    assert low <= head.weights_["lambda"] <= high


def test_pseudo_labels_are_the_surest_sixteen_or_the_likeliest_one(toy_task):
    task, _ = toy_task([0, 0, 0], pool=22)
    first = np.r_[np.linspace(0.5, 0.9, 20), 0.1, 0.2]
    scores = Scores.from_probabilities(np.c_[first, 0.9 * (1 - first), 0.1 * (1 - first)])
    labelled = with_pseudo_labels(task, scores)
    assert labelled.labels.tolist() == [0] * 16 + [1, 1, 2]
    rows = [*range(19, 3, -1), 20, 21, 20]
    np.testing.assert_array_equal(labelled.examples["ssl"], task.pool["ssl"][rows])


def test_a_name_only_class_keeps_its_zero_shot_probability(toy_task):
    task, _ = toy_task([3, 0, 3], noise=0.4)
    ours, plain = (create_head(m).fit(task).predict(task.pool) for m in ("gda", "zero-shot"))
    np.testing.assert_allclose(ours.probabilities[:, 1], plain.probabilities[:, 1], atol=1e-5)


def test_copies_in_one_group_do_not_vouch_for_each_other(toy_task):
    task, _ = toy_task([8, 8], noise=30)
    twice = np.tile(np.arange(16), 2)
    examples = {view: features[twice] for view, features in task.examples.items()}
    task = replace(task, examples=examples, labels=task.labels[twice], groups=twice)
    assert create_head("proker").fit(task).validation_.right.mean() < 0.8


@pytest.mark.parametrize(("method", "shots"), [("transclip", 0), ("svl-adapter", 0), ("gda", 1)])
def test_with_nothing_to_hold_out_a_head_is_as_sure_as_zero_shot(toy_task, method, shots):
    task, _ = toy_task([shots] * 3, noise=0.6)
    ours, plain = (create_head(m).fit(task).predict(task.pool) for m in (method, "zero-shot"))
    assert ours.confidence.mean() == pytest.approx(plain.confidence.mean(), abs=0.005)
