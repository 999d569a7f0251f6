"""SimCLR on unlabelled images, from a pretrained ResNet: SVL-Adapter's self-supervised view."""

from surefoot.train.simclr.pretraining import RESNET_CHECKPOINT, Schedule, pretrain
from surefoot.train.simclr.tower import simclr_tower

__all__ = ["RESNET_CHECKPOINT", "Schedule", "pretrain", "simclr_tower"]
