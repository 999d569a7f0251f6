import numpy as np
import pytest

from surefoot._utils.rows import softmax
from surefoot.classifier import student
from surefoot.classifier.student import Student, safe_margin

WIDTH = 24


def world(rows, shares, noise, seed):
    """Cheap views of some images, and the probabilities of a teacher that sees them clearly."""
    centres = 3 * np.eye(len(shares), WIDTH)
    rng = np.random.default_rng(seed)
    clear = centres[rng.choice(len(shares), rows, p=shares)] + rng.normal(size=(rows, WIDTH))
    logits = clear @ centres.T + np.log(shares)
    views = {v: np.float32(clear + rng.normal(0, noise, clear.shape)) for v in ("ssl", "late")}
    return views, softmax(logits - logits.max(axis=1, keepdims=True))


def fitted(shares, noise, tolerance=0.007, rows=1000):
    views, teacher = world(rows, shares, noise, 0)
    return Student.fit(views, teacher, np.zeros(rows), rows, tolerance)


@pytest.mark.parametrize("noise", [0.3, 1, 2])
@pytest.mark.parametrize("tolerance", [0.007, 0.02])
def test_new_images_lose_what_the_sample_promised(noise, tolerance):
    shares = np.full(5, 0.2)
    model, (views, teacher) = fitted(shares, noise, tolerance), world(8000, shares, noise, 1)
    logits, _, sure = model.answer(views)
    chances = teacher[np.arange(8000), logits.argmax(axis=1)]
    assert np.mean(sure * (teacher.max(axis=1) - chances)) < tolerance + 0.005
    assert 1 - sure.mean() == pytest.approx(model.sent_on, abs=0.04)
    confidence = softmax(logits[sure]).max(axis=1)
    assert confidence.mean() == pytest.approx(chances[sure].mean(), abs=0.01)


def test_a_worse_view_sends_more_on():
    sent_on = [fitted(np.full(5, 0.2), noise).sent_on for noise in (0.3, 1, 20)]
    assert sent_on[0] < 0.2 < sent_on[1] < 0.9 < sent_on[2]


def test_a_rare_class_is_not_given_up_for_a_common_one():
    shares = np.array([0.9, 0.09, 0.01])
    views, teacher = world(20_000, shares, 1, 1)
    logits, _, sure = fitted(shares, 1).answer(views)
    rare = teacher.argmax(axis=1) == 2
    assert sure.mean() > 0.5
    assert np.mean((sure & (logits.argmax(axis=1) != 2))[rare]) < 0.15


def test_images_unlike_the_sample_are_sent_on():
    views, _ = world(500, np.full(5, 0.2), 0.3, 1)
    foreign = {view: rows + 6 * (np.arange(WIDTH) >= 5) for view, rows in views.items()}
    model = fitted(np.full(5, 0.2), 0.3)
    assert model.answer(views).sure.mean() > 0.85
    assert model.answer(foreign).sure.mean() < 0.05


def test_what_the_full_pass_calls_unknown_is_sent_on():
    shares = np.array([0.45, 0.45, 0.1])
    (views, teacher), (later, truth) = world(1000, shares, 0.3, 0), world(3000, shares, 0.3, 1)
    model = Student.fit(views, teacher, 0.1 + 0.8 * teacher[:, 2], 1000, 0.007)
    _, novelty, sure = model.answer(later)
    assert sure[truth[:, 2] > 0.5].mean() < 0.03
    assert novelty[sure].max() <= 0.5


def test_the_share_sent_on_is_that_of_fits_without_each_image():
    views, teacher = world(60, np.full(2, 0.5), 1, 0)
    model = Student.fit(views, teacher, np.zeros(60), 60, 0.02)
    points = model.anchors.astype(float)
    targets = teacher**2 / (teacher**2).sum(axis=1, keepdims=True)
    refused = 0
    for row in range(60):
        others, own = np.delete(points, row, 0), points[row]
        kernel = np.exp(others @ others.T - 1) + student.RIDGE * np.eye(59)
        weights = np.linalg.solve(kernel, np.delete(targets, row, 0) - targets.mean(axis=0))
        scores = np.exp(others @ own - 1) @ weights + targets.mean(axis=0)
        margin = model._margins(
            student._Outputs(scores[None], None, np.zeros(1)), (others @ own).max(keepdims=True)
        )
        refused += margin[0] <= model.min_margin + 1e-4
    assert refused == round(60 * model.sent_on) > 0


def test_the_margin_lies_at_the_first_answer_that_costs_too_much():
    teacher = np.tile([0.9, 0.1], (100, 1))
    columns = np.zeros(100, int)
    columns[[50, 80, 90]] = 1
    margins = np.linspace(1, 0.01, 100)
    assert safe_margin(margins, columns, teacher, 100, 0.007) == margins[50]
    assert safe_margin(margins, columns, teacher, 100, 0.01) == margins[80]
    assert safe_margin(margins, columns, teacher, 100, 0.03) == 0
