"""A cheap first stage that answers for the easy images of a large folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from surefoot import progress
from surefoot._utils.part import Part
from surefoot.adapt.task import Views
from surefoot.classifier.settings import Settings
from surefoot.classifier.student import Answers, Student
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.tower import Tower
from surefoot.encode.towers import LayeredDinoTower

# The first stage's cost as a share of the full pass's, by the side of the image that it reads.
COSTS = {112: 0.075, 154: 0.15, 224: 0.29}
MAX_COST = 0.75  # it is not worth a loss in accuracy to save less than a quarter
IMAGES_PER_SAMPLED = 14
MAX_SAMPLE = 4000  # the student inverts a matrix of this size, and of the examples'
MAX_EXAMPLES = 2000
DIGEST_BYTES = 32


@dataclass(frozen=True)
class Strictness:
    """How much a cascade may lose, and how much it must have seen.

    Attributes:
        tolerance: The loss in accuracy that the sample may show.
        min_sample, sampled_per_class: The least sample, in all and for each class.
        min_folder: The smallest folder, as a multiple of its sample.
    """

    tolerance: float
    min_sample: int
    sampled_per_class: int
    min_folder: int


DEFAULT = Strictness(tolerance=0.007, min_sample=1200, sampled_per_class=15, min_folder=3)
FAST = Strictness(tolerance=0.02, min_sample=300, sampled_per_class=10, min_folder=2)


@dataclass(frozen=True, eq=False)
class Cascade:
    """The first stage of a model.

    Attributes:
        learned_from: The digests of the student's sample. Its thresholds hold for images that it
            has not seen, so these always take the full pass, which the cache has for them.
    """

    tower: Tower
    student: Student
    learned_from: frozenset[bytes]

    @property
    def cost(self) -> float:
        """The expected time for an image, as a share of the full pass's."""
        return COSTS[self.tower.settings["image_size"]] + self.student.sent_on

    def answer(self, views: Views, digests: list[bytes]) -> Answers:
        """The student's answers for images that the first stage's tower has seen."""
        answers = self.student.answer(views)
        answers.sure[[digest in self.learned_from for digest in digests]] = False
        return answers

    def to_part(self) -> Part:
        """The stored form."""
        digests = np.frombuffer(b"".join(sorted(self.learned_from)), np.uint8)
        parts = {"tower": self.tower.to_part(), "student": self.student.to_part()}
        return Part("cascade", {}, {"learned_from": digests.reshape(-1, DIGEST_BYTES)}, parts)

    @classmethod
    def from_part(cls, part: Part, model_folder: Path) -> Self:
        """Rebuild what `to_part` stored in `model_folder`."""
        return cls(
            LayeredDinoTower.from_part(part.parts["tower"], model_folder),
            Student.from_part(part.parts["student"]),
            frozenset(digest.tobytes() for digest in part.arrays["learned_from"]),
        )


def strictness_of(settings: Settings) -> Strictness:
    """`--fast` allows a larger loss, and so needs less evidence."""
    return FAST if settings.fast else DEFAULT


def sample_size(settings: Settings, images: int, classes: int) -> int:
    """How many of the images a cascade would learn from, or 0 if there should be none."""
    usual = settings.method == "auto" and settings.ssl == "dinov2" and not settings.camera_trap
    rule = strictness_of(settings)
    wanted = max(rule.min_sample, rule.sampled_per_class * classes, images // IMAGES_PER_SAMPLED)
    size = min(wanted, MAX_SAMPLE)
    return size if settings.cascade and usual and images >= rule.min_folder * size else 0


def cheapest_cascade(
    checkpoint: Checkpoint,
    views_of: Callable[[Tower], Views],
    probabilities: np.ndarray,
    novelty: np.ndarray,
    sample: list[bytes],
    tolerance: float,
) -> Cascade | None:
    """The image size that is quickest within `tolerance`. None if none saves enough.

    Args:
        views_of: Gives a tower's features of the sample, followed by those of the examples.
        probabilities, novelty: The full pass's answers for those rows.
    """
    tried: list[Cascade] = []
    for side, cost in COSTS.items():
        # A larger image seldom does better than to halve the share that is sent on.
        if tried and cost + tried[-1].student.sent_on / 2 >= min(c.cost for c in tried):
            break
        tower = LayeredDinoTower(checkpoint, settings={"image_size": side})
        views = views_of(tower)
        with progress.task("Fitting the first stage"):
            student = Student.fit(views, probabilities, novelty, len(sample), tolerance)
        tried.append(Cascade(tower, student, frozenset(sample)))
    best = min(tried, key=lambda cascade: cascade.cost)
    return best if best.cost <= MAX_COST else None
