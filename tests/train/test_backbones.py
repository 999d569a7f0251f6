import pytest
import torch

from surefoot.train.backbones import BACKBONES
from surefoot.train.recipe import NETWORKS

# The well-known sizes, less the last layer; the ResNets have a 3 × 3 stem in place of 7 × 7.
PARAMETERS = {"resnet18": 11_168_832, "resnet34": 21_276_992, "vgg16": 14_718_912}


@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_takes_any_size(name):
    with torch.device("meta"):
        body = BACKBONES[name]()
        for side in (32, 75):
            assert body(torch.zeros(2, 3, side, side)).shape == (2, body.width)
    if name != "small":
        assert sum(p.numel() for p in body.parameters()) == PARAMETERS[name]
