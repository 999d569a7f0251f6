"""What this machine can run on, found without importing PyTorch where that is possible."""

import os
import platform
import runpy
import sys
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from surefoot.encode.cache import Cache

_DEVICES = Path("/dev")


@cache
def cores() -> int:
    """The physical cores that this process may use."""
    from joblib import cpu_count

    return cpu_count(only_physical_cores=True)


def has_openvino() -> bool:
    """It has no wheel for some platforms."""
    return find_spec("openvino") is not None


def has_int8() -> bool:
    """Whether int8 saves time. On Arm, OpenVINO only simulates it in floats."""
    return has_openvino() and platform.machine().lower() in ("x86_64", "amd64")


def accelerator() -> str | None:
    """The GPU that PyTorch can use, if any: "cuda" or "mps"."""
    # Windows, and Linux inside it, have no file that comes and goes with a GPU.
    if sys.platform == "win32" or (_DEVICES / "dxg").exists():
        return _ask_torch() if _torch_has_gpu_code() else None
    gpus = sorted(str(node) for name in ("nvidia*", "kfd") for node in _DEVICES.glob(name))
    if sys.platform != "darwin" and not (gpus and _torch_has_gpu_code()):
        return None
    setup = [platform.node(), platform.release(), sys.prefix, metadata.version("torch"), gpus]
    with Cache() as cache:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        return cache.remember(["accelerator", *setup, visible], _ask_torch)


def _torch_has_gpu_code() -> bool:
    spec = find_spec("torch")
    assert spec and spec.origin
    build = runpy.run_path(str(Path(spec.origin).with_name("version.py")))
    return bool(build["cuda"] or build["hip"])


def _ask_torch() -> str | None:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else None
