import pytest
import torch

from surefoot.errors import InputError
from surefoot.train.device import autocast, choose_device


@pytest.mark.parametrize("name", ["cuda:99", "gpu"])
def test_missing_device_is_named(name):
    with pytest.raises(InputError, match=name):
        choose_device(name)


def test_autocast_never_needs_a_gradient_scaler():
    device = choose_device()
    with autocast(device):
        product = torch.ones(2, 2, device=device) @ torch.ones(2, 2, device=device)
    assert product.dtype in (torch.bfloat16, torch.float32)
