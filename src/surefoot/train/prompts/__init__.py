"""Prompt tuners for SigLIP and CLIP. This module itself does not import PyTorch."""

from importlib import import_module
from typing import TYPE_CHECKING

from surefoot.errors import choose

if TYPE_CHECKING:
    from surefoot.train.prompts.tuner import Tuner

# Each `--method` name with the module and the name of its class.
TUNERS = {
    "coop": ("text_tuners", "CoOp"),
    "cocoop": ("text_tuners", "CoCoOp"),
    "proda": ("text_tuners", "ProDa"),
    "kgcoop": ("text_tuners", "KgCoOp"),
    "maple": ("deep_tuners", "Maple"),
    "prograd": ("text_tuners", "ProGrad"),
    "promptsrc": ("deep_tuners", "PromptSrc"),
}


def tuner_class(method: str) -> "type[Tuner]":
    """The class behind a `--method` name."""
    module, name = choose(TUNERS, method, "prompt tuner")
    return getattr(import_module(f"{__name__}.{module}"), name)
