"""SimCLR's contrastive loss."""

import torch
from torch import Tensor
from torch.nn import functional


def contrastive_loss(projections: Tensor, temperature: float) -> Tensor:
    """NT-Xent: each of 2B rows must pick its partner, B rows away, from all the other rows."""
    directions = functional.normalize(projections.float(), dim=1)
    rows = torch.arange(len(directions), device=directions.device)
    similarities = directions @ directions.T / temperature
    others = similarities.masked_fill(rows[:, None] == rows, -torch.inf)
    return functional.cross_entropy(others, rows.roll(len(rows) // 2))
