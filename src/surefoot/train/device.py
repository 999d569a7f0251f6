"""Where training runs, and in which precision."""

import torch

from surefoot.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    """The named device, checked; for "auto", a CUDA or Apple GPU, or else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot use the device {name!r}: {reason}") from error


def autocast(device: torch.device) -> torch.autocast:
    """A context for forward passes: bfloat16 where the hardware has it, otherwise float32.

    bfloat16 has the range of float32, so no gradient scaler is needed.
    """
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
