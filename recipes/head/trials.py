"""Episodes as self-training takes them, with all that no weight changes worked out once."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch

from recipes.head.tasks import Episode, Source, draw_episode
from surefoot.adapt.default.fitting import lay_out, name_logits
from surefoot.adapt.default.problem import Problem
from surefoot.adapt.default.signals import by_class
from surefoot.adapt.default.smoother import with_intercept
from surefoot.adapt.validation import matched_groups


@dataclass(frozen=True)
class Trial:
    """A problem on PyTorch tensors, and the true classes of its last rows."""

    problem: Problem
    truth: torch.Tensor

    @classmethod
    def of(cls, episode: Episode) -> Self:
        """The unseen images become rows that have no mass and no vote."""
        task, count = episode.task, len(episode.task.labels)
        space, rows = lay_out(task)
        groups = matched_groups(rows.points[:count], task.labels, task.groups, rows.points[count:])
        problem, fit = rows.problem(np.arange(count), task.labels, groups, None)
        points = space.project(episode.unseen)
        signals = by_class(fit.signals(points, name_logits(task, episode.unseen)))
        every, more = np.eye(len(rows.points), dtype=np.float32), (0, len(points))
        matrices = [
            np.vstack([one(every), with_intercept(points) @ one.coefficients(every)])
            for one in rows.smoothers
        ]
        on_tensors = Problem(
            _tensor(np.concatenate([problem.signals, signals], axis=2)),
            _tensor(problem.statistics),
            [_Product(_tensor(np.pad(matrix, ((0, 0), more)))) for matrix in matrices],
            _tensor(np.pad(problem.known, (more, (0, 0)))),
            _tensor(np.pad(problem.mass, more)),
            _tensor(np.r_[problem.similarity, fit.similarity(points)]),
            _tensor(np.pad(problem.remoteness, more)),
        )
        return cls(on_tensors, torch.tensor(episode.truth))


@dataclass(frozen=True)
class _Product:
    """A smoother written out as a matrix, so that gradients pass through it."""

    matrix: torch.Tensor

    def __call__(self, labels: torch.Tensor) -> torch.Tensor:
        return self.matrix @ labels


def draw_trials(features: Path, count: int) -> list[Trial]:
    """The same `count` trials for one file of features, whatever other sets are used."""
    source, random = (
        Source.read(features),
        np.random.default_rng(zlib.crc32(features.stem.encode())),
    )
    return [Trial.of(draw_episode(source, random)) for _ in range(count)]


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32)
