import pytest
import torch

from surefoot.errors import InputError
from surefoot.train.checkpoint import Checkpoint

SCHEDULERS = {
    "steps": lambda o: torch.optim.lr_scheduler.MultiStepLR(o, [2, 5]),
    "one-cycle": lambda o: torch.optim.lr_scheduler.OneCycleLR(o, 0.1, total_steps=9),
    "lambda": lambda o: torch.optim.lr_scheduler.LambdaLR(o, lambda step: 1 / (1 + step)),
}


def run(path, schedule, stop, settings=None):
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4), torch.nn.Dropout(), torch.nn.Linear(4, 4)
    )
    model[3].weight = model[0].weight
    optimizer = torch.optim.AdamW(model.parameters(), 0.1)
    scheduler = SCHEDULERS[schedule](optimizer)
    checkpoint = Checkpoint(
        path, settings or {}, model=model, optimizer=optimizer, scheduler=scheduler, unused=None
    )
    start = checkpoint.restore().get("step", 0)
    for step in range(start, stop):
        optimizer.zero_grad()
        model(torch.randn(8, 4)).square().mean().backward()
        optimizer.step()
        scheduler.step()
        checkpoint.save(step=step + 1)
    return start, model.state_dict()


@pytest.mark.parametrize("schedule", SCHEDULERS)
def test_resumed_run_equals_an_uninterrupted_one(tmp_path, schedule):
    run(tmp_path / "state", schedule, 3)
    start, resumed = run(tmp_path / "state", schedule, 8)
    assert start == 3
    torch.testing.assert_close(resumed, run(None, schedule, 8)[1], rtol=0, atol=0)


def test_other_settings_are_refused_by_name(tmp_path):
    run(tmp_path / "state", "steps", 1, {"shape": (1, 2), "epochs": 3})
    with pytest.raises(InputError, match="epochs was 3, not 4"):
        run(tmp_path / "state", "steps", 1, {"shape": (1, 2), "epochs": 4})


def test_damaged_file_is_named(tmp_path):
    (tmp_path / "state").write_text("not a checkpoint")
    with pytest.raises(InputError, match="state is damaged"):
        run(tmp_path / "state", "steps", 1)
