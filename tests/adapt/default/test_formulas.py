"""The default head's parts against their formulas, written slowly."""

import numpy as np
import pytest

from surefoot._utils.rows import row_dots, sigmoid
from surefoot.adapt.default import confidence, networks, rounds, space
from surefoot.adapt.default.problem import RIDGE, Rows
from surefoot.adapt.default.sides import NOISE, Sides


def posed(count=40, width=12, classes=3, shots=2):
    random = np.random.default_rng(0)
    joined = np.float32(random.normal(size=(count, width)) / width**0.5)
    to_axes, variances = space.principal_map(joined)
    names = np.float32(random.normal(size=(count, classes)))
    squares, remoteness = row_dots(joined, joined), np.zeros(count, np.float32)
    rows = Rows(to_axes(joined), variances, squares, remoteness, names, np.ones(count))
    shown = np.arange(classes * shots)
    return joined, rows.pose(shown, shown % classes, shown, None)[0]


def slow_ridge(rows, targets, penalty, queries):
    design = np.c_[rows, np.ones(len(rows))]
    penalties = np.diag([penalty] * rows.shape[1] + [0])
    weights = np.linalg.solve(design.T @ design + penalties, design.T @ targets)
    return np.c_[queries, np.ones(len(queries))] @ weights


@pytest.mark.parametrize("shots", [2, 10])
def test_the_fit_to_the_examples_is_ridge_regression(shots):
    joined, problem = posed(shots=shots)
    targets = problem.known.T[: 3 * shots] - 1 / 3
    expected = slow_ridge(joined[: 3 * shots], targets, RIDGE, joined)
    np.testing.assert_allclose(problem.signals[:, 0].T, expected, atol=1e-4)


def test_the_echo_leaves_each_row_out(monkeypatch):
    monkeypatch.setattr(rounds, "ROUNDS", 1)
    joined, problem = posed(count=39, shots=13)
    echo, targets = rounds.self_train(problem, networks.shipped("rounds")).echo, problem.known.T
    for row in range(len(joined)):
        others = np.arange(len(joined)) != row
        expected = slow_ridge(joined[others], targets[others], rounds.PENALTY, joined[[row]])
        np.testing.assert_allclose(echo[:, row], expected[0], atol=1e-4)


def test_pytorch_runs_the_rounds_as_numpy_does():
    torch = pytest.importorskip("torch")
    _, problem = posed()
    network = networks.shipped("rounds")
    tensors = type(problem)(*map(torch.tensor, vars(problem).values()))
    theirs = rounds.self_train(tensors, {k: torch.tensor(x) for k, x in network.items()}, torch)
    np.testing.assert_allclose(theirs.logits, rounds.self_train(problem, network).logits, atol=0.01)


def slow_side_measures(examples, labels, point, names):
    """Of four classes, the first three have examples."""
    chances = np.exp(4 * names)
    inverse = np.linalg.inv(examples @ examples.T + NOISE * np.eye(len(examples)))
    fits = point @ examples.T @ inverse @ np.eye(3)[labels]
    variance = point @ point - point @ examples.T @ inverse @ examples @ point
    odds = np.log(chances[3] / chances[:3].sum())
    return [np.arcsinh(odds / 3), 2 - 3 * fits.max(), -fits.sum(), 2 * np.log(variance + 0.02)]


def test_the_signs_of_a_side_compare_with_examples_held_out_by_group():
    random = np.random.default_rng(0)
    points, names = (np.float32(random.normal(size=(25, width)) / 5) for width in (30, 4))
    examples, labels, groups = points[:18], np.arange(18) % 3, np.arange(18) // 4
    sides = Sides.fit(examples, names[:18], labels, groups)
    within, signs = sides(points[18:], row_dots(points, points)[18:], names[18:])

    def held_out(blocks):
        kept = blocks[:, None] != blocks
        rows = zip(kept, examples, names, strict=False)
        return np.array([slow_side_measures(examples[k], labels[k], x, z) for k, x, z in rows])

    new = np.array(
        [slow_side_measures(examples, labels, *x) for x in zip(points, names, strict=True)]
    )
    familiar = held_out(groups).mean(axis=0)
    np.testing.assert_allclose(signs[:, :4], new[18:] - familiar * [0, 1, 1, 1], atol=1e-3)
    np.testing.assert_allclose(sides.strange, (held_out(labels).mean(0) - familiar)[1:], atol=1e-3)
    np.testing.assert_allclose(np.exp(4 * within) @ [[1, 0], [1, 0], [1, 0], [0, 1]], 1, atol=1e-5)


def test_sketched_axes_keep_the_main_directions(monkeypatch):
    random = np.random.default_rng(0)
    rows = np.float32(random.normal(size=(300, 80)) / np.arange(1, 81))
    exact = space.principal_map(rows)[1]
    monkeypatch.setattr(space, "MAX_AXES", 40)
    to_axes, variances = space.principal_map(rows)
    assert len(variances) == 40
    np.testing.assert_allclose(variances[-5:], exact[-5:], rtol=0.03)
    np.testing.assert_allclose(to_axes(rows).T @ to_axes(rows), np.diag(variances), atol=1e-3)


def test_near_copies_are_counted_with_the_first():
    keys = np.float32([[0, 0], [1, 0], [0.01, 0], [1, 0], [0, 0.01], [0, 1]])
    assert space.copy_counts(keys).tolist() == [3, 2, 0, 0, 0, 1]


@pytest.mark.parametrize("classes", [2, 3, 50])
def test_probabilities_keep_the_order_and_take_the_chance(classes):
    random = np.random.default_rng(classes)
    logits = np.float32(random.normal(size=(500, classes)) * random.uniform(0, 30, (500, 1)))
    chances = random.uniform(1.01 / classes, 0.999, 500)
    result = confidence.probabilities(logits, chances)
    np.testing.assert_allclose(result.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(result.max(axis=1), chances, atol=1e-6)
    assert (result.argmax(axis=1) == logits.argmax(axis=1)).all()
    assert (np.diff(np.take_along_axis(result, logits.argsort(axis=1), axis=1)) >= -1e-9).all()


def test_many_held_out_examples_outweigh_the_network():
    right = np.arange(1000) < 700
    likelihood = confidence.log_likelihoods(np.full(1000, 3.0), right, np.ones(1000))
    shift = confidence.shift_range(np.zeros((1, 2)), likelihood)[1]
    assert sigmoid(3 + shift) == pytest.approx(0.7, abs=0.01)
