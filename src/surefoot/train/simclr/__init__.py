"""SimCLR on unlabelled images, from a pretrained ResNet: SVL-Adapter's self-supervised view."""

from surefoot.train.simclr.schedule import RESNET_CHECKPOINT, Schedule
from surefoot.train.simclr.tower import SimclrTower, simclr_tower

__all__ = ["RESNET_CHECKPOINT", "Schedule", "SimclrTower", "simclr_tower"]
