"""Few-shot tasks from the ready features in ../shared/data, where a trial needs no encoder."""

import csv
import json

import numpy as np

from benchmarks.harness import DATA
from recipes.features import KEYS
from recipes.head import weights_without
from surefoot._utils.rows import unit
from surefoot.adapt import DefaultHead, Task


class ReadySet:
    """One data set. `views` has a row for each of `paths`; `truth` labels the test images."""

    def __init__(self, name, folder=DATA / "features", *, shipped=False):
        self.shipped = shipped
        self.name, self.root = name, DATA / "images" / name
        self.stored = dict(np.load(folder / f"{name}.npz"))
        self.paths = self.stored["paths"].tolist()
        self.views = {view: self.stored[key].astype(np.float32) for view, key in KEYS.items()}
        self.test = np.char.startswith(self.stored["paths"], "test/")
        self.truth = self.stored["labels"][self.test]

    @property
    def template(self):
        return json.loads((self.root / "set.json").read_text())["template"]

    def head(self):
        """A default head whose weights were fitted without this set, unless `shipped`."""
        return DefaultHead(weights=None if self.shipped else weights_without(self.name))

    def shot_rows(self, shots, seed):
        """The rows that a shot file lists."""
        if not shots:
            return np.zeros(0, int)
        with (self.root / f"shots-{shots}-seed-{seed}.csv").open() as table:
            return np.array([self.paths.index(row["path"]) for row in csv.DictReader(table)])

    def task(self, shots, seed, **views):
        """The task of a shot file, with the test images as its pool. Given views replace ours."""
        rows = self.shot_rows(shots, seed)
        views = self.views | views
        return Task(
            classes=tuple(self.stored["classes"].tolist()),
            examples={view: features[rows] for view, features in views.items()},
            labels=self.stored["labels"][rows].astype(int),
            groups=np.arange(len(rows)),
            pool={view: features[self.test] for view, features in views.items()},
            text=unit(self.stored["text"]),
            logit_scale=float(self.stored["logit_scale"]),
        )
