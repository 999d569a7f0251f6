"""A trained network as an encoder. PyTorch is imported only for images that are not cached."""

from typing import TYPE_CHECKING

from surefoot.adapt.network_head import LOGITS_VIEW
from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.tower import Tower

if TYPE_CHECKING:
    import torch


class NetworkTower(Tower):
    """Holds all of a network's weights, so a fine-tuned one needs no checkpoint."""

    kind = "network"
    views = (LOGITS_VIEW,)

    def preprocessing(self) -> Preprocessing:
        return Preprocessing.from_settings(self.settings["preprocessing"])

    def module(self) -> "torch.nn.Module":
        from surefoot.train.network import LogitsView, Network

        return LogitsView(Network.from_tower(self))
