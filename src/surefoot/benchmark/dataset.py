"""A data set as the protocols see it: its images, its prompt and its draws of examples."""

import json
import os
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from surefoot._utils.labels import some
from surefoot.encode.text import DEFAULT_TEMPLATE
from surefoot.errors import InputError
from surefoot.io.images.datasets import list_dataset
from surefoot.io.images.examples import Examples, read_examples
from surefoot.io.images.folders import Skipped


@dataclass(frozen=True)
class Dataset:
    """A folder with `train/` and `test/`, and maybe `set.json` and `shots-K-seed-S.csv` files."""

    root: Path
    train: Examples
    test: Examples
    template: str

    @classmethod
    def open(cls, folder: str | os.PathLike[str], template: str | None = None) -> Self:
        """List the images. The template is the given one, else `set.json`'s, else the default."""
        root = Path(folder).absolute()
        train, test = list_dataset(root)
        if not test.paths:
            raise InputError(f"{folder} needs a test/ folder with images in a folder per class.")
        if template is None:
            template = _template_in(root / "set.json")
        return cls(root, train, test, template)

    @property
    def name(self) -> str:
        return self.root.resolve().name

    @property
    def classes(self) -> tuple[str, ...]:
        return self.train.classes

    def shot_file(self, shots: int, seed: int) -> Path | None:
        """The table that fixes these examples, if the data set has one."""
        table = self.root / f"shots-{shots}-seed-{seed}.csv"
        return table if table.exists() else None

    def examples(self, shots: int, seed: int) -> Examples:
        """The shot file's examples, or else up to `shots` training images of each class.

        Under one seed, a larger draw contains every smaller one.
        """
        if table := self.shot_file(shots, seed):
            return self._checked(read_examples(table), table)
        members: dict[str, list[int]] = {name: [] for name in self.classes}
        for row in np.random.default_rng(seed).permutation(len(self.train.paths)).tolist():
            members[self.train.labels[row]].append(row)
        rows = [row for drawn in members.values() for row in drawn[:shots]]
        paths, labels = ([x[row] for row in rows] for x in (self.train.paths, self.train.labels))
        return Examples(paths, labels, [""] * len(rows), self.classes)

    def skipped(self, failures: Mapping[str, str]) -> list[Skipped]:
        """The files that the listing left out, and these that could not be read."""
        return [*self.train.skipped, *self.test.skipped, *map(Skipped, failures, failures.values())]

    def _checked(self, examples: Examples, table: Path) -> Examples:
        if unknown := sorted(set(examples.labels) - set(self.classes)):
            raise InputError(f"{table} has classes that train/ lacks: {some(unknown)}.")
        test = set(map(os.path.normpath, self.test.paths))
        if leaked := [path for path in examples.paths if os.path.normpath(path) in test]:
            raise InputError(f"{table} names the test image {leaked[0]}. Use images in train/.")
        return Examples(examples.paths, examples.labels, examples.groups, self.classes)


@dataclass(frozen=True)
class ExampleCount:
    """How many readable examples the classes had, where `shots` of each were asked for.

    Attributes:
        short_classes: Those that had fewer.
    """

    shots: int
    fewest: int
    most: int
    short_classes: tuple[str, ...]

    @classmethod
    def of(cls, shots: int, draws: Sequence[Examples], unreadable: Container[str]) -> Self:
        """Over several draws for the same classes."""
        counts = [
            Counter(y for x, y in zip(d.paths, d.labels, strict=True) if x not in unreadable)
            for d in draws
        ]
        by_class = {name: [count[name] for count in counts] for name in draws[0].classes}
        short = tuple(name for name, found in by_class.items() if min(found) < shots)
        every = [n for found in by_class.values() for n in found]
        return cls(shots, min(every), max(every), short)

    def __str__(self) -> str:
        span = f"{self.fewest:,} to " * (self.fewest < self.most) + f"{self.most:,}"
        return f"{span} example" + "s" * (span != "1")

    def warning(self) -> str:
        """Says that the classes had less than was asked for."""
        return (
            f"At {self.shots:,} shots a class had {self}: there are too few training images of "
            f"{some(self.short_classes)}."
        )


def _template_in(file: Path) -> str:
    if not file.exists():
        return DEFAULT_TEMPLATE
    try:
        settings = json.loads(file.read_bytes())
    except ValueError as error:
        raise InputError(f"Cannot read {file}: {error}.") from error
    template = settings.get("template") if isinstance(settings, dict) else None
    if not isinstance(template, str):
        example = json.dumps({"template": DEFAULT_TEMPLATE})
        raise InputError(f"{file} has no template. Write it like {example}, or give --template.")
    return template
