import pytest
import torch

from surefoot.train import losses

WIDTH, CLASSES = 6, 4


@pytest.fixture
def batch():
    torch.manual_seed(0)
    return torch.randn(10, CLASSES), torch.randint(CLASSES, (10,)), torch.randn(10, WIDTH)


def true_probability(logits, labels):
    return torch.stack([z[y].exp() / z.exp().sum() for z, y in zip(logits, labels, strict=True)])


def test_focal(batch):
    p = true_probability(*batch[:2])
    torch.testing.assert_close(losses.FocalLoss()(*batch[:2]), (-((1 - p) ** 3) * p.log()).mean())


def test_dca(batch):
    logits, labels, _ = batch
    gap = logits.softmax(1).amax(1).mean() - (logits.argmax(1) == labels).sum() / 10
    expected = -true_probability(logits, labels).log().mean() + 10 * gap.abs()
    torch.testing.assert_close(losses.DCALoss()(logits, labels), expected)


def test_cosface(batch):
    _, labels, features = batch
    head = losses.CosineHead(WIDTH, CLASSES)
    cosines = torch.cosine_similarity(features[:, None], head.weight[None], dim=2)
    p = true_probability(30 * (cosines - 0.35 * torch.eye(CLASSES)[labels]), labels)
    torch.testing.assert_close(losses.CosFaceLoss()(head(features), labels), -p.log().mean())


def test_center_loss_and_the_step_of_its_centres(batch):
    logits, labels, features = batch
    loss = losses.CenterLoss(WIDTH, CLASSES)
    before = loss.centres.normal_().clone()
    spread = (features - before[labels]).square().sum(1).mean()
    expected = -true_probability(logits, labels).log().mean() + 0.003 / 2 * spread
    torch.testing.assert_close(loss(*batch), expected)
    for label, centre in enumerate(before):
        own = features[labels == label]
        step = 0.5 * (centre - own).sum(0) / (1 + len(own))
        torch.testing.assert_close(loss.centres[label], centre - step)


@pytest.mark.parametrize("name", losses.LOSSES)
def test_every_loss_prefers_the_right_answer_and_is_finite_on_huge_logits(name, batch):
    _, labels, features = batch
    values = []
    for answers in (labels, (labels + 1) % CLASSES):
        logits = (1e4 * torch.eye(CLASSES)[answers]).requires_grad_()
        values.append(
            losses.apply_loss(losses.LOSSES[name](WIDTH, CLASSES), logits, labels, features)
        )
        values[-1].backward()
        assert logits.grad.isfinite().all()
    assert values[0] < values[1] < torch.inf
