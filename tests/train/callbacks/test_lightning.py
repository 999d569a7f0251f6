import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

from surefoot.errors import InputError
from surefoot.train import GradientDecayLoss, PIDController

lightning = pytest.importorskip("lightning")
from surefoot.train.callbacks.lightning import PIDCallback  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")
OPTIONS = {"period": 4, "gains": (2, 2, 1)}


def batches(seed):
    torch.manual_seed(seed)
    return DataLoader(TensorDataset(5 * torch.randn(30, 4), torch.randint(3, (30,))), 8)


class Module(lightning.LightningModule):
    def __init__(self, optimizer=torch.optim.Adam):
        super().__init__()
        torch.manual_seed(0)
        self.network, self.loss, self.make = torch.nn.Linear(4, 3), GradientDecayLoss(), optimizer

    def training_step(self, batch):
        return self.loss(self.network(batch[0]), batch[1])

    def validation_step(self, batch):
        self.log("val_loss", self.loss(self.network(batch[0]), target=batch[1]))

    def configure_optimizers(self):
        return self.make(self.parameters(), lr=0.01)


def fit(module, epochs, *, validate=True, strategy="auto", **options):
    trainer = lightning.Trainer(
        accelerator="cpu",
        strategy=strategy,
        max_epochs=epochs,
        callbacks=[PIDCallback(**OPTIONS)],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(module, batches(1), batches(2) if validate else None, **options)
    return trainer


@pytest.mark.parametrize("make", [torch.optim.SGD, torch.optim.Adam])
def test_it_equals_the_plain_loop(make):
    module, plain = Module(make), Module(make)
    trainer = fit(module, 3)
    optimizer, (features, labels) = plain.configure_optimizers(), batches(2).dataset.tensors
    controller = PIDController(plain.loss, optimizer, **OPTIONS)
    for _ in range(3):
        for batch in batches(1):
            optimizer.zero_grad()
            plain.training_step(batch).backward()
            optimizer.step()
        controller.update(plain.network(features), labels)
    torch.testing.assert_close(module.state_dict(), plain.state_dict())
    logged = trainer.callback_metrics
    assert 2 < plain.loss.beta == pytest.approx(logged["beta"].item(), rel=1e-4)
    expected = torch.nn.functional.cross_entropy(plain.network(features), labels)
    torch.testing.assert_close(logged["val_loss"], expected)

    beta = module.loss.beta
    trainer.validate(module, batches(3), verbose=False)
    assert module.loss.beta == beta


class RestoresLate(lightning.pytorch.strategies.SingleDeviceStrategy):
    restore_checkpoint_after_setup = True  # as FSDP and DeepSpeed do


@pytest.mark.parametrize("strategy", [lambda: "auto", RestoresLate])
def test_a_resumed_fit_equals_an_uninterrupted_one(tmp_path, strategy):
    whole, resumed = Module(), Module()
    fit(whole, 4)
    fit(Module(), 2).save_checkpoint(tmp_path / "half.ckpt")
    fit(resumed, 4, strategy=strategy(), ckpt_path=tmp_path / "half.ckpt")
    assert resumed.loss.beta == whole.loss.beta
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())


def test_a_set_up_that_would_never_steer_is_refused():
    with pytest.raises(InputError, match="validation data"):
        fit(Module(), 1, validate=False)
    module = Module()
    module.loss = torch.nn.CrossEntropyLoss()
    with pytest.raises(InputError, match="one GradientDecayLoss"):
        fit(module, 1)

    class Blind(Module):
        def validation_step(self, batch):
            self.network(batch[0])

    with pytest.raises(InputError, match="call the loss"):
        fit(Blind(), 1)
