"""The choices behind a fit."""

import os
from dataclasses import dataclass

from surefoot._utils.priors import PriorLike
from surefoot.classifier.methods import GRADIENT_HEADS, METHODS
from surefoot.classifier.tuning import TUNERS
from surefoot.encode.checkpoint import DEFAULT_CHECKPOINT
from surefoot.encode.text import DEFAULT_TEMPLATE, check_template
from surefoot.errors import InputError, choose

SSL_ENCODERS = ("dinov2", "simclr", "none")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `Classifier`, checked as far as they can be without data.

    Attributes:
        method: The head or prompt tuner.
        model: A SigLIP or CLIP checkpoint, by hub name or folder.
        template: The prompt, with {} for the class name.
        prior: Expected class shares, if known.
        ssl: The self-supervised encoder, for the methods that read one.
        simclr_steps: The length of SimCLR's training, if not its default.
        tuner_steps: The length of a prompt tuner's training, if not its default.
        dac: Calibrate a tuned model's new classes with DAC.
        pid: Train a gradient-fitted head under the PID controller.
        fast: Cut the encoders down as far as the examples show to be safe.
        precision: "auto", "int8", "fp16" or "fp32".
        ray: The address of a Ray cluster to encode on.
    """

    method: str = "auto"
    model: str | os.PathLike[str] = DEFAULT_CHECKPOINT
    template: str = DEFAULT_TEMPLATE
    prior: PriorLike | None = None
    ssl: str = "dinov2"
    simclr_steps: int | None = None
    tuner_steps: int | None = None
    dac: bool = True
    pid: bool = False
    fast: bool = False
    precision: str = "auto"
    ray: str | None = None

    def __post_init__(self) -> None:
        choose(dict.fromkeys([*METHODS, *TUNERS]), self.method, "method")
        choose(dict.fromkeys(SSL_ENCODERS), self.ssl, "self-supervised encoder")
        check_template(self.template)
        if self.simclr_steps is not None and self.ssl != "simclr":
            raise InputError("--simclr-steps needs --ssl simclr.")
        if (self.tuner_steps is not None or not self.dac) and self.method not in TUNERS:
            raise InputError(f"--tuner-steps and --no-dac need a --method of: {', '.join(TUNERS)}.")
        if self.tuner_steps is not None and self.tuner_steps < 1:
            raise InputError(f"--tuner-steps must be at least 1, not {self.tuner_steps}.")
        if self.fast and self.method != "auto":
            raise InputError(f"--fast is for the default method, not for {self.method}.")
        if self.pid and self.method not in GRADIENT_HEADS:
            raise InputError(f"--pid needs one of these methods: {', '.join(GRADIENT_HEADS)}.")
