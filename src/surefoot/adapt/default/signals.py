"""What the class names and the examples say of an image, before the pool is consulted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot._utils.chunks import LARGE_CHUNK_CELLS, row_slices
from surefoot._utils.part import Part
from surefoot._utils.rows import sigmoid, softmax
from surefoot.adapt.gate import Gate
from surefoot.adapt.neighbours import nearest
from surefoot.adapt.task import is_mixed, spread_over_classes

# Each gives an (images, classes) matrix whose entries are about 1 in size.
SIGNALS = (
    "name_logit",  # zero-shot
    "name_probability",
    "linear_fit",  # ridge regression on the examples
    "kernel_fit",  # the same with a Gaussian kernel, which follows near examples
    "name_error",  # the kernel fit to the examples' name logits, by which they correct the names
    "burst_name_logit",  # means over the image's burst
    "burst_kernel_fit",
    "gate",  # for a class with only a name: the gate's log-odds for such classes
    "unfamiliarity",  # likewise: how little any class's examples claim the image
)
NAME_UNIT = 4.0  # of zero-shot logits
FIT_UNIT = 1 / 3  # of a fit to targets of 0 and 1
LINEAR_PENALTY, KERNEL_PENALTY, KERNEL_SHARPNESS = 0.3, 0.05, 2.0
MAX_KERNEL_EXAMPLES = 3000  # the fit is cubic in these
CONVINCING = 1.2  # standard deviations above names dealt out at random


@dataclass(frozen=True)
class ExampleFit:
    """The fits to n examples of C classes.

    Attributes:
        name_trust: From 0 to 1: what the names are multiplied by.
        linear: (width, C) weights on a point.
        gate: It also holds the examples' points.
        kernel: (n, 2C) weights on those, for `kernel_fit` and `name_error`.
    """

    name_trust: float
    linear: np.ndarray
    gate: Gate
    kernel: np.ndarray

    @classmethod
    def fit(
        cls, points: np.ndarray, zero_shot: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> Self:
        """From the examples' points and zero-shot logits."""
        targets = np.equal.outer(labels, np.arange(zero_shot.shape[1])).astype(np.float32)
        taught, trust = targets.any(axis=0), name_trust(zero_shot, targets)
        linear = _ridge(points, _centred(targets))
        rows = spread_over_classes(labels)[: max(MAX_KERNEL_EXAMPLES, taught.sum())]
        points, names = points[rows], _name_logits(trust * zero_shot[rows])
        gram = _kernel(points, points) + KERNEL_PENALTY * np.eye(len(rows), dtype=np.float32)
        kernel = np.linalg.solve(gram, np.hstack([targets[rows], _centred(names)]))
        gate = Gate(taught, points, Gate.of_names(taught).weights)
        if is_mixed(taught):
            gate = Gate.fit(points, labels[rows], groups[rows], zero_shot[rows])
        return cls(trust, linear, gate, kernel)

    def signals(self, points: np.ndarray, zero_shot: np.ndarray) -> dict[str, np.ndarray]:
        """`SIGNALS`, with each image taken as a burst of its own."""
        names, taught = _name_logits(self.name_trust * zero_shot), self.gate.taught
        fits = np.empty((len(points), self.kernel.shape[1]), np.float32)
        for run in row_slices(len(points), len(self.kernel) + 1, LARGE_CHUNK_CELLS):
            fits[run] = _kernel(points[run], self.gate.examples) @ self.kernel
        kernel_fit, name_error = np.split(fits, 2, axis=1)
        gate = unfamiliarity = np.zeros_like(names)
        if is_mixed(taught):
            odds = np.arcsinh(-self.gate.log_odds(zero_shot, points) / 2).astype(np.float32)
            gate = np.outer(odds, ~taught)
            unfamiliarity = np.outer(1 - 2 * kernel_fit.max(axis=1), ~taught)
        probability = softmax(NAME_UNIT * (names - names.max(axis=1, keepdims=True)).clip(-6))
        kernel_fit = kernel_fit / FIT_UNIT
        return {
            "name_logit": names,
            "name_probability": probability - 1 / len(taught),
            "linear_fit": points @ self.linear / FIT_UNIT,
            "kernel_fit": kernel_fit,
            "name_error": name_error,
            "burst_name_logit": names,
            "burst_kernel_fit": kernel_fit,
            "gate": gate,
            "unfamiliarity": unfamiliarity,
        }

    def similarity(self, points: np.ndarray) -> np.ndarray:
        """Of each point to its nearest example, and 0 if there is none."""
        return nearest(points, self.gate.examples, 1)[1].sum(axis=1)

    def to_part(self) -> Part:
        """The stored form."""
        arrays = {
            "linear": self.linear,
            "kernel": self.kernel,
            "taught": self.gate.taught,
            "examples": self.gate.examples,
            "gate": self.gate.weights,
        }
        return Part("example-fit", {"name_trust": self.name_trust}, arrays)

    @classmethod
    def from_part(cls, part: Part) -> Self:
        """Rebuild what `to_part` stored."""
        arrays = part.arrays
        gate = Gate(arrays["taught"], arrays["examples"], arrays["gate"])
        return cls(part.settings["name_trust"], arrays["linear"], gate, arrays["kernel"])


def by_class(signals: dict[str, np.ndarray]) -> np.ndarray:
    """(C, SIGNALS, N), as self-training takes them."""
    return np.stack([signals[name].T for name in SIGNALS], axis=1, dtype=np.float32)


def name_trust(zero_shot: np.ndarray, targets: np.ndarray) -> float:
    """How clearly the names match their own examples better than shuffled ones do.

    Meaningless names still prefer some clusters, and self-training would follow them. Where a
    class has no example the names are all there is, so they are trusted.
    """
    shots = targets.sum(axis=0)
    if not shots.all():
        return 1.0
    match = _centred((targets / shots).T @ _name_logits(zero_shot))
    # The trace over its standard deviation under all permutations, which is at most C - 1.
    score = match.trace() / (np.sqrt(np.square(match).sum() / (len(shots) - 1)) + 1e-9)
    return float(sigmoid(3 * (score - min(CONVINCING, 0.5 * (len(shots) - 1)))))


def _name_logits(zero_shot: np.ndarray) -> np.ndarray:
    return (zero_shot - zero_shot.mean(axis=1, keepdims=True)) / NAME_UNIT


def _centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.sum(axis=0) / max(len(rows), 1)


def _kernel(points: np.ndarray, examples: np.ndarray) -> np.ndarray:
    return np.exp(KERNEL_SHARPNESS * (points @ examples.T - 1))


def _ridge(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    penalty = LINEAR_PENALTY * np.eye(min(points.shape), dtype=np.float32)
    if len(points) < points.shape[1]:
        return points.T @ np.linalg.solve(points @ points.T + penalty, targets)
    return np.linalg.solve(points.T @ points + penalty, points.T @ targets)
