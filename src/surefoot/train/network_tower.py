"""A trained network as an encoder. PyTorch is imported only for images that are not cached."""

import json
from typing import TYPE_CHECKING, Self

from surefoot.adapt.network_head import LOGITS_VIEW
from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.tower import Tower

if TYPE_CHECKING:
    import torch

    from surefoot.train.network import Network


class NetworkTower(Tower):
    """Holds all of a network's weights, so a fine-tuned one needs no checkpoint."""

    kind = "network"
    views = (LOGITS_VIEW,)

    @classmethod
    def of(cls, network: "Network") -> Self:
        """The stored form of a trained network."""
        settings = {
            "architecture": network.architecture,
            "preprocessing": network.preprocessing.to_settings(),
            "cosine": network.cosine,
        }
        weights = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
        return cls(None, weights=weights, settings=json.loads(json.dumps(settings)))

    def preprocessing(self) -> Preprocessing:
        return Preprocessing.from_settings(self.settings["preprocessing"])

    def module(self) -> "torch.nn.Module":
        from surefoot.train.network import LogitsView, Network

        architecture, cosine = self.settings["architecture"], self.settings["cosine"]
        return LogitsView(
            Network.restored(architecture, self.preprocessing(), self.weights, cosine=cosine)
        )
