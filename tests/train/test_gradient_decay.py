import itertools
import math

import pytest
import torch
from scipy.integrate import quad

from surefoot.errors import InputError
from surefoot.train import GradientDecayLoss
from surefoot.train.gradient_decay import mean_gradient

BETAS = [0.01, 0.5, 1.0, 7.0, 1e6]


def batch(*shape, dtype=torch.float64):
    torch.manual_seed(0)
    logits = (3 * torch.randn(shape, dtype=dtype)).requires_grad_()
    return logits, torch.randint(shape[1], (shape[0], *shape[2:]))


@pytest.mark.parametrize("beta", BETAS)
def test_loss_and_gradient_match_their_formulas(beta):
    logits, labels = batch(20, 5)
    losses = GradientDecayLoss(beta=beta, reduction="none")(logits, labels)
    losses.sum().backward()
    for z, y, loss, gradient in zip(logits.tolist(), labels, losses, logits.grad, strict=True):
        others = sum(math.exp(z[i] - z[y]) for i in range(5) if i != y)
        assert loss.item() == pytest.approx(math.log1p(others / beta))
        p = [math.exp(value) / sum(map(math.exp, z)) for value in z]
        expected = [(p[i] - int(i == y)) / (1 + (beta - 1) * p[y]) for i in range(5)]
        assert gradient.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("shape", [(12, 4), (3, 4, 5, 2)])
def test_beta_one_is_cross_entropy_under_every_option(reduction, shape):
    logits, labels = batch(*shape)
    labels[1] = 255
    weights = [None, torch.rand(4, dtype=torch.float64)]
    targets = [labels, torch.randn_like(logits).softmax(1)]
    for weight, target, smoothing in itertools.product(weights, targets, [0.0, 0.2]):
        options = {"reduction": reduction, "label_smoothing": smoothing}
        if target is labels:
            options["ignore_index"] = 255
        ours = GradientDecayLoss(weight, **options)(logits, target)
        theirs = torch.nn.CrossEntropyLoss(weight, **options)(logits, target)
        torch.testing.assert_close(ours, theirs)
        torch.testing.assert_close(*(torch.autograd.grad(x.sum(), logits) for x in (ours, theirs)))


@pytest.mark.parametrize("reduction", ["mean", "none"])
def test_one_row_without_a_batch_axis(reduction):
    logits, label = torch.tensor([1.0, 2.0, 0.5]), torch.tensor(2)
    torch.testing.assert_close(
        GradientDecayLoss(reduction=reduction)(logits, label),
        torch.nn.CrossEntropyLoss(reduction=reduction)(logits, label),
    )


def test_soft_target_mixes_the_losses_of_its_classes():
    logits, labels = batch(6, 4)
    other = labels.roll(1)
    mixed = 0.3 * torch.eye(4)[labels] + 0.7 * torch.eye(4)[other]
    loss = GradientDecayLoss(beta=9.0)
    expected = 0.3 * loss(logits, labels) + 0.7 * loss(logits, other)
    torch.testing.assert_close(loss(logits, mixed), expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("beta", BETAS)
def test_half_precision_with_huge_and_masked_logits(dtype, beta):
    rows = [[6e4, -6e4, 0], [6e4, -6e4, 0], [1, 2, -math.inf], [50, 0, -math.inf]]
    logits = torch.tensor(rows, dtype=dtype, requires_grad=True)
    labels = torch.tensor([0, 1, 0, 1])
    losses = GradientDecayLoss(beta=beta, reduction="none").to(dtype)(logits, labels)
    exact = logits.detach().double().requires_grad_()
    shifted = exact + math.log(beta) * torch.eye(3)[labels].double()
    expected = torch.nn.functional.cross_entropy(shifted, labels, reduction="none")
    (losses.sum() + expected.sum()).backward()
    torch.testing.assert_close(losses, expected.float())
    torch.testing.assert_close(logits.grad, exact.grad.to(dtype))


def test_compiles_to_one_graph_that_follows_beta():
    logits, labels = batch(8, 5, dtype=torch.float32)
    loss = GradientDecayLoss(torch.rand(5))
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    compiled(logits, labels)
    with torch.compiler.set_stance("fail_on_recompile"):
        for loss.beta in BETAS:
            values = compiled(logits, labels), loss(logits, labels)
            torch.testing.assert_close(*values)
            torch.testing.assert_close(*(torch.autograd.grad(x, logits) for x in values))


@pytest.mark.parametrize("beta", [0.1, 0.99995, 1.0, 1.0002, 5.0, 20.0, 1e4])
def test_mean_gradient_is_the_integral(beta):
    expected, _ = quad(lambda p: (1 - p) / (1 + (beta - 1) * p), 0, 1)
    assert mean_gradient(beta) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    "options", [{"beta": 0}, {"beta": math.nan}, {"reduction": "max"}, {"label_smoothing": 2}]
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        GradientDecayLoss(**options)


def test_float_class_indices_are_refused():
    with pytest.raises(InputError, match="must be integers"):
        GradientDecayLoss()(torch.zeros(3, 3), torch.tensor([0.0, 1.0, 2.0]))
