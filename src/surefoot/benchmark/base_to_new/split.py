"""Which classes and images play which part."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot.benchmark.dataset import Dataset
from surefoot.errors import InputError
from surefoot.io.images.examples import Examples

VALIDATION_SHOTS = 4


@dataclass(frozen=True)
class Split:
    """The first half of the sorted classes is base, and the rest is new.

    Attributes:
        examples: Of the base classes.
        validation, test: {path: class}. The post-hoc calibrators are fitted on `validation`.
    """

    base: tuple[str, ...]
    new: tuple[str, ...]
    examples: Examples
    validation: dict[str, str]
    test: dict[str, str]

    @classmethod
    def draw(
        cls,
        data: Dataset,
        shots: int,
        seed: int,
        test_limit: int | None,
        unreadable: Container[str],
    ) -> Self:
        """Validation takes unused training images, and then up to half of a class's test images."""
        if len(data.classes) < 4:
            raise InputError(f"Base-to-new needs 4 classes or more, not {len(data.classes)}.")
        half = (len(data.classes) + 1) // 2
        base, drawn = data.classes[:half], data.examples(shots, seed)
        rows = [row for row, label in enumerate(drawn.labels) if label in base]
        paths, labels, groups = (
            [column[row] for row in rows] for column in (drawn.paths, drawn.labels, drawn.groups)
        )
        examples = Examples(paths, labels, groups, base)
        used = set(examples.paths)
        spare, tests = _by_class(data.train, unreadable), _by_class(data.test, unreadable)
        validation: dict[str, str] = {}
        for name in base:
            unused = [path for path in spare[name] if path not in used]
            candidates = unused + tests[name][: len(tests[name]) // 2]
            validation |= dict.fromkeys(candidates[: min(shots, VALIDATION_SHOTS)], name)
        test = {
            path: name
            for name in data.classes
            for path in [path for path in tests[name] if path not in validation][:test_limit]
        }
        split = cls(base, data.classes[half:], examples, validation, test)
        for subset, names in ("base", split.base), ("new", split.new):
            if not split.test_of(names):
                raise InputError(f"{data.root} has no readable test image of a {subset} class.")
        if len(validation) < 2:
            raise InputError(f"{data.root} has too few images of the base classes to validate on.")
        return split

    @property
    def subsets(self) -> dict[str, tuple[str, ...]]:
        """The three sets of classes that are predicted among."""
        return {"base": self.base, "new": self.new, "mixed": self.base + self.new}

    def test_of(self, classes: tuple[str, ...]) -> dict[str, str]:
        """The test images of these classes."""
        wanted = set(classes)
        return {path: name for path, name in self.test.items() if name in wanted}


def _by_class(images: Examples, unreadable: Container[str]) -> dict[str, list[str]]:
    """In a fixed random order, since neighbours in a folder are often alike."""
    members = defaultdict(list)
    for row in np.random.default_rng(0).permutation(len(images.paths)).tolist():
        if images.paths[row] not in unreadable:
            members[images.labels[row]].append(images.paths[row])
    return members
