"""What every `--method` must do."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from surefoot.classifier import kinds
from surefoot.classifier.methods import BY_GRADIENT, FROM_NAMES, HEAD_METHODS, create_head
from surefoot.errors import InputError
from surefoot.io.store import parts

every_method = pytest.mark.parametrize("method", HEAD_METHODS)


def fit(method, task, **options):
    """Fit on only the views that the head asks for."""
    head = create_head(method, **options)
    examples, pool = (
        {view: part[view] for view in head.views} for part in (task.examples, task.pool)
    )
    assert head.fit(replace(task, examples=examples, pool=pool)) is head
    return head


def load_head(part):
    return kinds.class_of(part, kinds.HEADS).from_part(part)


def recalls(scores, truth):
    return np.bincount(truth, scores.predictions == truth) / np.bincount(truth)


def rows_of(views, rows):
    return {view: features[rows] for view, features in views.items()}


@pytest.fixture(scope="module", params=HEAD_METHODS)
def fitted(request, toy_task):
    task, truth = toy_task([4, 4, 4, 4])
    return request.param, fit(request.param, task), task, truth


def test_predicts_named_classes_well(fitted):
    _, head, task, truth = fitted
    scores = head.predict(task.pool)
    assert scores.classes == task.classes
    assert recalls(scores, truth).min() > 0.9


def test_a_row_does_not_depend_on_the_others(fitted):
    _, head, task, _ = fitted
    whole = head.predict(task.pool).probabilities
    for rows in ([7], [90, 3, 3]):
        alone = head.predict(rows_of(task.pool, rows)).probabilities
        np.testing.assert_allclose(alone, whole[rows], atol=1e-4)


def test_estimates_its_accuracy(fitted):
    _, head, task, truth = fitted
    scores = head.predict(task.pool)
    estimate = head.accuracy(scores, task.pool)
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert estimate.value == pytest.approx((scores.predictions == truth).mean(), abs=0.2)


def test_survives_saving(fitted, tmp_path):
    method, head, task, _ = fitted
    parts.save_file(head.to_part(), tmp_path / "head")
    part = parts.load_file(tmp_path / "head")
    loaded, scores = load_head(part), head.predict(task.pool)
    assert part.kind == method
    assert loaded.views == head.views
    again = loaded.predict(task.pool)
    np.testing.assert_allclose(again.probabilities, scores.probabilities, atol=1e-5)
    expected = pytest.approx(head.accuracy(scores, task.pool).bounds(), abs=1e-4)
    assert loaded.accuracy(again, task.pool).bounds() == expected


def test_fitting_is_repeatable(fitted):
    method, head, task, _ = fitted
    again = fit(method, task).predict(task.pool).probabilities
    np.testing.assert_allclose(again, head.predict(task.pool).probabilities, atol=1e-6)


def test_classes_can_be_dropped_and_reordered(fitted):
    _, head, task, truth = fitted
    smaller = load_head(head.to_part()).with_classes(("c", "a"), task.text[[2, 0]])
    views = rows_of(task.pool, np.isin(truth, [0, 2]))
    scores = smaller.predict(views)
    assert scores.classes == ("c", "a")
    assert recalls(scores, (truth[np.isin(truth, [0, 2])] == 0).astype(int)).min() > 0.9
    assert smaller.accuracy(scores, views).value > 0.7


@every_method
def test_a_class_can_be_added_by_name(method, toy_task):
    task, truth = toy_task([2, 2, 2, 0])
    known = replace(
        task, classes=task.classes[:3], text=task.text[:3], pool=rows_of(task.pool, truth < 3)
    )
    head = fit(method, known)
    larger = load_head(head.with_classes(task.classes, task.text).to_part())
    assert recalls(larger.predict(task.pool), truth).min() > 0.7
    assert head.predict(task.pool).classes == known.classes


@every_method
@pytest.mark.parametrize("shots", [[1, 1, 1], [2, 0, 2], [40, 1]], ids=str)
def test_every_class_is_predicted(method, shots, toy_task):
    task, truth = toy_task(shots)
    head = fit(method, task)
    scores = head.predict(task.pool)
    assert recalls(scores, truth).min() > 0.7
    assert 0 < head.accuracy(scores, task.pool).value <= 1


@every_method
def test_names_alone_work_or_are_refused(method, toy_task):
    task, truth = toy_task([0, 0, 0])
    if method in FROM_NAMES:
        assert recalls(fit(method, task).predict(task.pool), truth).min() > 0.8
    else:
        with pytest.raises(InputError, match=f"{method} needs examples of at least two classes"):
            fit(method, task)


@every_method
def test_no_pool_works_or_is_refused(method, toy_task):
    task, truth = toy_task([2, 2, 2])
    without = replace(task, pool=rows_of(task.pool, slice(0)))
    if method == "transclip":
        with pytest.raises(InputError, match="unlabelled images"):
            fit(method, without)
    else:
        assert recalls(fit(method, without).predict(task.pool), truth).min() > 0.8


@every_method
def test_the_controller_is_used_or_refused(method, toy_task):
    task, truth = toy_task([4, 4, 4])
    if method in BY_GRADIENT:
        assert recalls(fit(method, task, pid=True).predict(task.pool), truth).min() > 0.8
    else:
        with pytest.raises(InputError, match="trained by gradient"):
            create_head(method, pid=True)


def test_an_unknown_method_lists_the_choices():
    with pytest.raises(InputError, match="Choose from: auto, zero-shot"):
        create_head("tip")


def test_a_trained_head_predicts_without_pytorch(toy_task, tmp_path):
    parts.save_file(fit("svl-adapter", toy_task([1, 1])[0]).to_part(), tmp_path / "head")
    script = (
        "import sys, numpy; from surefoot.classifier.methods import HEAD_METHODS;"
        "from surefoot.io.store import parts;"
        "head = HEAD_METHODS['svl-adapter'].from_part(parts.load_file(sys.argv[1]));"
        "head.predict({view: numpy.ones((1, 24)) for view in head.views});"
        "sys.exit('torch' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, tmp_path / "head"], timeout=120).returncode
        == 0
    )
