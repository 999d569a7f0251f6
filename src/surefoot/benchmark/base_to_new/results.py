"""What base-to-new measures, as fractions. The terminal, JSON and the plot all render these."""

from dataclasses import dataclass
from typing import Any

from surefoot._utils.notebook import Displayed
from surefoot.benchmark.dataset import ExampleCount
from surefoot.io.images.folders import Skipped
from surefoot.metrics import ReliabilityBin


@dataclass(frozen=True)
class Accuracy:
    """Accuracy on the test images.

    Attributes:
        base, new: Of each half's images, among that half's classes alone.
        mixed: Of all images, among all classes.
        mixed_base, mixed_new: Of each half's images, among all classes.
        mixed_harmonic: The harmonic mean of those two.
        ungated_base, ungated_new: The same from a tuner's plain logits, with no gate.
    """

    base: float
    new: float
    mixed: float
    mixed_base: float
    mixed_new: float
    mixed_harmonic: float
    ungated_base: float | None
    ungated_new: float | None


@dataclass(frozen=True)
class Errors:
    """Calibration errors over 10 bins, as DAC's authors define them.

    Attributes:
        classes: "base", "new" or "mixed".
        calibrator: "none", "dac", "sals", or one that was fitted on base classes.
        mce: The largest term of ECE.
    """

    classes: str
    calibrator: str
    accuracy: float
    ece: float
    ace: float
    mce: float
    piece: float


@dataclass(frozen=True)
class ClassPoint:
    """One class under a tuner.

    Attributes:
        frozen_proximity, proximity: Its name's, to those of the base classes, before and after.
        scale: DAC's factor.
        gap, dac_gap: Confidence less accuracy where its half predicts it, or None if nowhere.
    """

    name: str
    base: bool
    frozen_proximity: float
    proximity: float
    scale: float
    gap: float | None
    dac_gap: float | None


@dataclass(frozen=True)
class EmbeddingMap:
    """Two principal components of each class name, in the order of `ClassPoint`s, and of images."""

    names: list[tuple[float, float]]
    images: list[tuple[float, float]]


@dataclass(frozen=True)
class Tuning:
    """What tuning did to the class names.

    Attributes:
        sweep: New-class ECE under DAC, by K. This is a mean over seeds.
        classes, before, after: These are of the first seed.
    """

    sweep: dict[int, float]
    classes: list[ClassPoint]
    before: EmbeddingMap
    after: EmbeddingMap


@dataclass(frozen=True)
class MethodResult:
    """One method's means over seeds.

    Attributes:
        levels: By calibrator, the new-class answers of all seeds by level of confidence.
        tuning: None for a method that is not a prompt tuner.
    """

    method: str
    accuracy: Accuracy
    accuracy_by_seed: list[Accuracy]
    errors: list[Errors]
    levels: dict[str, tuple[ReliabilityBin, ...]]
    tuning: Tuning | None

    def ece(self, classes: str, calibrator: str) -> float | None:
        """The ECE of one entry of `errors`, or None if there is no such entry."""
        return {(e.classes, e.calibrator): e.ece for e in self.errors}.get((classes, calibrator))


@dataclass(frozen=True)
class BaseToNewResult(Displayed):
    """Several methods on one data set.

    Attributes:
        test_images: How many were graded under the first seed.
        examples: What the base classes really had.
        warnings: What a reader of the figures must know.
        skipped: The files that could not be read.
    """

    dataset: str
    model: str
    template: str
    shots: int
    seeds: int
    base_classes: tuple[str, ...]
    new_classes: tuple[str, ...]
    test_images: int
    examples: ExampleCount
    warnings: list[str]
    methods: list[MethodResult]
    skipped: list[Skipped]

    def rows(self) -> list[dict[str, Any]]:
        """A row for each method, set of classes and calibrator."""
        return [{"method": m.method} | vars(errors) for m in self.methods for errors in m.errors]
