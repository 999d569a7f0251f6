"""The controller for Lightning."""

from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from torch import Tensor
from torch.utils.hooks import RemovableHandle

from surefoot.errors import InputError
from surefoot.train.controller import PIDController
from surefoot.train.gradient_decay import GradientDecayLoss


class PIDCallback(Callback):
    """Steers the `GradientDecayLoss` that is an attribute of the LightningModule.

    `validation_step` must call that loss, which is how the callback sees the logits. It is plain
    cross-entropy there, so that validation losses can be compared between epochs. `beta` and
    `confidence_gap` are logged. Options are those of `PIDController`.
    """

    def __init__(self, **options: Any) -> None:
        self.options = options
        self.controller: PIDController | None = None
        self._restored: dict[str, Any] = {}
        self._hook: RemovableHandle | None = None
        self._calls = 0

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        losses = [m for m in pl_module.modules() if isinstance(m, GradientDecayLoss)]
        if len(losses) != 1 or len(trainer.optimizers) != 1:
            raise InputError(
                "PIDCallback needs a module with one GradientDecayLoss as an attribute, and one "
                f"optimiser. It found {len(losses)} and {len(trainer.optimizers)}."
            )
        self.controller = PIDController(losses[0], trainer.optimizers[0], **self.options)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # No sooner: FSDP and DeepSpeed restore their callbacks after `on_fit_start`.
        if self.controller and self._restored:
            self.controller.load_state_dict(self._restored)
            self._restored = {}
        if not trainer.enable_validation:
            raise InputError("PIDCallback needs a validation_step and validation data.")

    def on_validation_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.controller and trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._calls = 0
            self._hook = self.controller.loss.register_forward_hook(self._observe, with_kwargs=True)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not (self.controller and self._hook):
            return
        self._hook.remove()
        self._hook = None
        if not self._calls:
            raise InputError("PIDCallback sees no logits: call the loss in validation_step.")
        self.controller.update()
        # Every process holds the same values already, so averaging them changes nothing.
        values = {"beta": self.controller.loss.beta, "confidence_gap": self.controller.gap}
        pl_module.log_dict(values, sync_dist=True)

    def state_dict(self) -> dict[str, Any]:
        return self._restored or (self.controller.state_dict() if self.controller else {})

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._restored = state_dict

    def _observe(self, loss: Any, args: tuple[Any, ...], kwargs: dict[str, Any], _: Any) -> Tensor:
        assert self.controller
        batch = dict(zip(("input", "target"), args, strict=False)) | kwargs
        self.controller.observe(batch["input"], batch["target"])
        self._calls += 1
        return loss.cross_entropy(**batch)
