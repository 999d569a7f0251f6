"""A training run's state in one safetensors file, with JSON in its header and no pickle."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file

from surefoot.errors import InputError
from surefoot.io.store.atomic import atomic_path
from surefoot.io.store.parts import reading

# JSON has none of these, nor integer keys, and optimisers and schedulers use them all.
_CONTAINERS: dict[str, Any] = {"Counter": Counter, "dict": dict, "tuple": tuple, "list": list}


class Checkpoint:
    """Saves and restores objects with a `state_dict`, and PyTorch's global random generators.

    Args:
        path: The file. None turns saving off.
        settings: JSON data that defines the run. A file saved under other settings is refused.
        **objects: Model, optimiser, scheduler, controller and so on. None is skipped.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None, settings: Mapping[str, Any], **objects: Any
    ) -> None:
        self.path = None if path is None else Path(path)
        self.settings = json.loads(json.dumps(settings))
        self.objects = {name: item for name, item in objects.items() if item is not None}

    def save(self, **progress: Any) -> None:
        """Replace the file atomically. `progress` holds plain data or tensors, such as `epoch`."""
        if self.path is None:
            return
        state = {
            "settings": self.settings,
            "progress": progress,
            "objects": {name: item.state_dict() for name, item in self.objects.items()},
            "cpu_generator": torch.get_rng_state(),
            "cuda_generators": torch.cuda.get_rng_state_all(),
        }
        tensors: dict[str, torch.Tensor] = {}
        header = json.dumps(_encode(state, tensors))
        with atomic_path(self.path) as scratch:
            save_file(tensors, scratch, metadata={"surefoot_checkpoint": header})

    def restore(self) -> dict[str, Any]:
        """Load the file into the objects and return its `progress`; with no file, return {}."""
        if self.path is None or not self.path.exists():
            return {}
        with reading(self.path), safe_open(self.path, "pt") as stored:
            state = _decode(json.loads(stored.metadata()["surefoot_checkpoint"]), stored)
            self._check_settings(state["settings"])
            for name, item in self.objects.items():
                item.load_state_dict(state["objects"][name])
                if isinstance(item, torch.optim.Optimizer):
                    _match_layouts(item)
        torch.set_rng_state(state["cpu_generator"])
        torch.cuda.set_rng_state_all(state["cuda_generators"][: torch.cuda.device_count()])
        return state["progress"]

    def _check_settings(self, saved: dict[str, Any]) -> None:
        for name in {**saved, **self.settings}:
            before, now = saved.get(name), self.settings.get(name)
            if before != now:
                raise InputError(
                    f"{self.path} is from a run whose {name} was {before!r}, not {now!r}. "
                    "Repeat that run's settings to resume it, or delete the file to start afresh."
                )


def _match_layouts(optimizer: torch.optim.Optimizer) -> None:
    """Fused steps pair a parameter and its moments by address, so both need one layout."""
    for parameter, moments in optimizer.state.items():
        for name, moment in moments.items():
            if torch.is_tensor(moment) and moment.ndim and moment.shape == parameter.shape:
                moments[name] = torch.empty_like(parameter).copy_(moment)


def _encode(value: Any, tensors: dict[str, torch.Tensor]) -> Any:
    if isinstance(value, torch.Tensor):
        key = str(len(tensors))
        tensors[key] = value.detach().to("cpu", copy=True).contiguous()
        return {"tensor": key}
    for name, container in _CONTAINERS.items():
        if isinstance(value, container):
            items = map(list, value.items()) if isinstance(value, dict) else value
            return {name: [_encode(item, tensors) for item in items]}
    return value.item() if hasattr(value, "item") else value


def _decode(value: Any, stored: Any) -> Any:
    if not isinstance(value, dict):
        return value
    ((name, content),) = value.items()
    if name == "tensor":
        return stored.get_tensor(content).clone()  # so that nothing keeps the file mapped
    container = _CONTAINERS[name]
    items = [_decode(item, stored) for item in content]
    return container(dict(items) if issubclass(container, dict) else items)
