from unittest.mock import Mock

import pytest
import torch

from surefoot.errors import InputError
from surefoot.train.device import autocast, choose_device


@pytest.mark.parametrize("name", ["cuda:99", "gpu"])
def test_missing_device_is_named(name):
    with pytest.raises(InputError, match=name):
        choose_device(name)


def test_an_apple_gpu_is_chosen(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "zeros", lambda _, device: Mock(device=torch.device(device)))
    assert choose_device().type == "mps"


def test_autocast_never_needs_a_gradient_scaler():
    device = choose_device()
    with autocast(device):
        product = torch.ones(2, 2, device=device) @ torch.ones(2, 2, device=device)
    assert product.dtype in (torch.bfloat16, torch.float32)
