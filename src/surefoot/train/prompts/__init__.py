"""Prompt tuners for SigLIP and CLIP. This module itself does not import PyTorch."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from surefoot.errors import choose

if TYPE_CHECKING:
    from surefoot.train.prompts.tuner import Tuner

# Each `--method` name with the module and the name of its class.
TUNERS = {
    "coop": "text_tuners:CoOp",
    "cocoop": "text_tuners:CoCoOp",
    "proda": "text_tuners:ProDa",
    "kgcoop": "text_tuners:KgCoOp",
    "maple": "deep_tuners:Maple",
    "prograd": "text_tuners:ProGrad",
    "promptsrc": "deep_tuners:PromptSrc",
}


def tuner_class(method: str) -> "type[Tuner]":
    """The class behind a `--method` name."""
    return resolve_name(f"{__name__}.{choose(TUNERS, method, 'prompt tuner')}")
