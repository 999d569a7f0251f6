"""What the few-shot protocol measures. The terminal, JSON and plots all render these."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev
from typing import Any

from surefoot._utils.notebook import Displayed
from surefoot.benchmark.dataset import ExampleCount
from surefoot.io.images.folders import Skipped


@dataclass(frozen=True)
class Trial:
    """One method with one draw of examples. Figures are fractions, on the test images.

    Attributes:
        estimate, low, high: The classifier's own estimate of `accuracy`, and its 90% interval.
        seconds: Fitting and predicting, on features that are already in the cache.
    """

    method: str
    shots: int
    seed: int
    accuracy: float
    ece: float
    estimate: float
    low: float
    high: float
    seconds: float


@dataclass(frozen=True)
class Cell:
    """The means of one method's trials at one number of shots.

    Attributes:
        spread: The standard deviation of accuracy between seeds; 0 for a single trial.
        estimate_error: The mean distance between estimated and true accuracy.
        interval_width: The mean width of the estimate's interval.
        covered: How many of the `trials` had the true accuracy inside their interval.
        seconds: The median, since a method's first trial also loads its libraries.
    """

    method: str
    shots: int
    accuracy: float
    spread: float
    ece: float
    estimate_error: float
    interval_width: float
    covered: int
    trials: int
    seconds: float


@dataclass(frozen=True)
class FewShotResult(Displayed):
    """Methods × shots × seeds on one data set.

    Attributes:
        test_images: How many were graded.
        shot_files: The data set's own draws that were used, by file name.
        examples: By the shots asked for, what the classes really had.
        warnings: What a reader of the figures must know.
        skipped: The files that could not be read.
    """

    dataset: str
    model: str
    template: str
    classes: int
    test_images: int
    shot_files: list[str]
    examples: dict[int, ExampleCount]
    warnings: list[str]
    cells: list[Cell]
    trials: list[Trial]
    skipped: list[Skipped]

    def rows(self) -> list[dict[str, Any]]:
        """A row for each trial."""
        return list(map(vars, self.trials))


def summarise(trials: Sequence[Trial]) -> list[Cell]:
    """One cell for each method and number of shots, in the order in which they first appear."""
    groups: dict[tuple[str, int], list[Trial]] = {}
    for trial in trials:
        groups.setdefault((trial.method, trial.shots), []).append(trial)
    return [
        Cell(
            method,
            shots,
            accuracy=fmean(t.accuracy for t in group),
            spread=stdev(t.accuracy for t in group) if len(group) > 1 else 0.0,
            ece=fmean(t.ece for t in group),
            estimate_error=fmean(abs(t.estimate - t.accuracy) for t in group),
            interval_width=fmean(t.high - t.low for t in group),
            covered=sum(t.low <= t.accuracy <= t.high for t in group),
            trials=len(group),
            seconds=median(t.seconds for t in group),
        )
        for (method, shots), group in groups.items()
    ]
