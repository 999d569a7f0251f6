"""The controller for the `transformers` Trainer."""

from typing import Any

import torch
from torch import Tensor
from transformers import Trainer, TrainerCallback

from surefoot.errors import InputError
from surefoot.train.controller import PIDController
from surefoot.train.gradient_decay import GradientDecayLoss


class PIDCallback(TrainerCallback):
    """Makes `trainer` train with gradient decay, and steers β at each evaluation.

    Making the callback installs it. It suits models that classify images, texts or tokens.
    `eval_loss` stays plain cross-entropy, so that it can pick the best checkpoint.

    Args:
        loss: The loss, if it needs class weights or the like.
        **options: Those of `PIDController`.
    """

    def __init__(
        self, trainer: Trainer, loss: GradientDecayLoss | None = None, **options: Any
    ) -> None:
        if trainer.args.eval_strategy == "no":
            raise InputError('PIDCallback needs evaluations: set eval_strategy="steps" or "epoch".')
        if getattr(trainer.model, "can_generate", bool)():
            raise InputError("PIDCallback is for classifiers, not for models that generate text.")
        if trainer.compute_loss_func is not None:
            raise InputError("The trainer has a compute_loss_func or a PIDCallback already.")
        self.loss = loss or GradientDecayLoss(label_smoothing=trainer.args.label_smoothing_factor)
        self.loss.to(trainer.args.device)
        self.options = options
        self.controller: PIDController | None = None
        self._first_beta, self._evaluating = self.loss.beta, False
        self._replicas = max(trainer.args.n_gpu, 1)  # above 1 only under DataParallel
        if self._replicas > 1:
            # There is one process, so this only stops the Trainer rounding its count of labels.
            trainer.args.average_tokens_across_devices = True
        trainer.compute_loss_func = self._compute_loss
        trainer.add_callback(self)

    def on_train_begin(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        self.loss.beta = self._first_beta
        self.controller = PIDController(self.loss, objects["optimizer"], **self.options)
        if saved := state.stateful_callbacks.get(__name__):
            self.controller.load_state_dict(saved)

    def on_step_end(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        self._keep(state)
        self._evaluating = control.should_evaluate

    def on_epoch_end(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        self._evaluating = control.should_evaluate

    def on_step_begin(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        self._evaluating = False

    on_train_end = on_step_begin

    def on_evaluate(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        # Only the loop's own evaluations count: a later one may be on test data.
        if self.controller and self._evaluating:
            self.controller.update()
            self._keep(state)
            state.log_history[-1] |= {"beta": self.loss.beta, "confidence_gap": self.controller.gap}

    def _keep(self, state: Any) -> None:
        # Not as an ExportableState, which the Trainer restores only on request, and as a copy.
        assert self.controller
        state.stateful_callbacks[__name__] = self.controller.state_dict()

    def _compute_loss(self, outputs: Any, labels: Tensor, num_items_in_batch: Any = None) -> Tensor:
        logits = outputs["logits"] if isinstance(outputs, dict) else outputs[0]
        if labels is None or labels.shape != logits.shape[:-1] or labels.is_floating_point():
            raise InputError("PIDCallback needs `labels` with one class index for each prediction.")
        logits, labels = logits.flatten(0, -2), labels.flatten()
        if torch.is_grad_enabled():
            mean = self.loss(logits, labels)
        else:
            if self.controller and self._evaluating:
                self.controller.observe(logits, labels)
            mean = self.loss.cross_entropy(logits, labels)
        if num_items_in_batch is None:
            return mean
        # The Trainer sums over accumulated batches, and counts the labels in all of them. It also
        # multiplies by the replicas, as if each gave a loss, but these logits are all of theirs.
        counted = (labels != self.loss.ignore_index).sum()
        return mean * counted / (num_items_in_batch * self._replicas)
