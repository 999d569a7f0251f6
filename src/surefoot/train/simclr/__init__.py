"""SimCLR on unlabelled images, from a pretrained ResNet: SVL-Adapter's self-supervised view."""

from surefoot.train.simclr.pretraining import RESNET_CHECKPOINT, Schedule, pretrain

__all__ = ["RESNET_CHECKPOINT", "Schedule", "pretrain"]
