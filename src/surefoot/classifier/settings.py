"""The choices behind a fit, and their stored form."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from surefoot._utils.priors import PriorLike
from surefoot.classifier import methods
from surefoot.encode.checkpoint import DEFAULT_CHECKPOINT
from surefoot.encode.text import DEFAULT_TEMPLATE, check_template
from surefoot.errors import InputError, choose

SSL_ENCODERS = ("dinov2", "simclr", "none")
# Models and runs store these keys, so a renamed field must still be read and written under them.
STORED_KEYS = (
    *("method", "model", "template", "prior", "background", "camera_trap", "ssl"),
    *("simclr_steps", "tuner_steps", "dac", "pid", "cascade", "fast", "precision"),
)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options that `Classifier` documents, checked as far as they can be without data."""

    method: str = "auto"
    model: str | os.PathLike[str] = DEFAULT_CHECKPOINT
    template: str = DEFAULT_TEMPLATE
    prior: PriorLike | None = None
    background: str | None = None
    camera_trap: bool = False
    ssl: str = "dinov2"
    simclr_steps: int | None = None
    tuner_steps: int | None = None
    dac: bool = True
    pid: bool = False
    cascade: bool = True
    fast: bool = False
    precision: str = "auto"
    ray: str | None = None

    def __post_init__(self) -> None:
        choose(methods.TABLE, self.method, "method")
        choose(dict.fromkeys(SSL_ENCODERS), self.ssl, "self-supervised encoder")
        check_template(self.template)
        methods.check_pid(self.method, self.pid)
        if self.simclr_steps is not None and self.ssl != "simclr":
            raise InputError("--simclr-steps needs --ssl simclr.")
        tuners = methods.PROMPT_TUNERS
        if (self.tuner_steps is not None or not self.dac) and self.method not in tuners:
            raise InputError(f"--tuner-steps and --no-dac need a --method of: {', '.join(tuners)}.")
        if self.tuner_steps is not None and self.tuner_steps < 1:
            raise InputError(f"--tuner-steps must be at least 1, not {self.tuner_steps}.")
        if self.fast and self.method != "auto":
            raise InputError(f"--fast is for the default method, not for {self.method}.")
        if self.fast and not self.cascade:
            raise InputError("--fast loosens the cascade, so it cannot go with --no-cascade.")

    def to_origin(self) -> dict[str, Any]:
        """What a model and a run record of these."""
        return {key: getattr(self, key) for key in STORED_KEYS}

    @classmethod
    def from_origin(cls, origin: Mapping[str, Any], classes: Sequence[str]) -> Self:
        """The recorded settings, to fit `classes` with. A prior that lacks one is dropped."""
        stored = {key: origin[key] for key in STORED_KEYS if key in origin}
        shares = prior_by_name(origin, classes) or {}
        kept = {name: shares[name] for name in classes if name in shares}
        stored["prior"] = kept if len(kept) == len(classes) and any(kept.values()) else None
        return cls(**stored)


def prior_by_name(origin: Mapping[str, Any], classes: Sequence[str]) -> dict[str, float] | None:
    """The recorded prior. Format 1 kept it as a list, in the order of the fit's classes."""
    prior = origin.get("prior")
    if isinstance(prior, list):
        return dict(zip(classes, prior, strict=True)) if len(prior) == len(classes) else None
    return prior
