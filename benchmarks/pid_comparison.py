"""Gradient decay against other losses, optimisers, gains and post-hoc calibrators.

    python -m benchmarks.pid_comparison CIFAR100_FOLDER [--scale quick|cpu|paper] [--seeds 3]

Every figure is from `test/`, which no controller or calibrator sees. The command resumes where it
stopped: finished runs are kept in the output folder, and an unfinished one after each epoch.
"""

import argparse
import sys
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table
from surefoot import Scores, calibrate, metrics
from surefoot.encode.cache import fingerprint
from surefoot.io.store.atomic import atomic_path
from surefoot.report import plots, style
from surefoot.train.dataset import load_dataset
from surefoot.train.loop import Training
from surefoot.train.network import preprocessing_for
from surefoot.train.pid import Gains
from surefoot.train.recipe import Recipe
from surefoot.train.results import Quality

SCALES = {
    "quick": Recipe(model="small", train_images=10_000, epochs=15, augment="flip"),
    "cpu": Recipe(model="small", epochs=30, augment="flip"),
    "paper": Recipe(model="resnet34", epochs=200, schedule="steps"),
}
PLAIN = {"loss": "cross-entropy"}
UNCOMPENSATED = {"compensate": False}
BRIEF = {
    "Cross-entropy": PLAIN,
    "PID, the published rule": {"loss": "pid-published"},
    "PID, Surefoot's rule": {},
}
TABLES = {
    "Loss": {
        **BRIEF,
        "Label smoothing": {"loss": "label-smoothing"},
        "Focal": {"loss": "focal"},
        "CosFace": {"loss": "cosface"},
        "Center loss": {"loss": "center"},
        "DCA": {"loss": "dca"},
    },
    "Optimiser": {
        "SGD, cross-entropy": PLAIN,
        "SGD, PID": {},
        "Adam, cross-entropy": {"optimizer": "adam", **PLAIN},
        "Adam, PID": {"optimizer": "adam"},
        "SGD, PID, no compensation": UNCOMPENSATED,
        "Adam, PID, no compensation": {"optimizer": "adam", **UNCOMPENSATED},
        "SGD, PID, no supplied decay": {"supply_decay": False},
    },
    "Gains": {
        "Halved": {"gains": Gains().times(0.5)},
        "Default": {},
        "Doubled": {"gains": Gains().times(2)},
    },
    "Fixed β": {
        "β = 0.1": {"loss": "gradient-decay", "beta": 0.1},
        "β = 1": PLAIN,
        "β = 20": {"loss": "gradient-decay", "beta": 20},
        "β = 1000": {"loss": "gradient-decay", "beta": 1000},
    },
}
CALIBRATORS = ("temperature", "vector", "spline", "histogram", "isotonic")
COLUMNS = {"accuracy": "Accuracy", "ece": "ECE", "mce": "MCE", "ada_ece": "AdaECE"}


class Runs:
    """Trains each recipe once for each seed, and keeps its validation and test logits."""

    def __init__(self, data, base, folder, seeds, device):
        self.data, self.base, self.folder = data, base, folder
        self.seeds, self.device = seeds, device
        self.truth = data.labels[data.test]

    def scores(self, changes):
        """For each seed, the scores on the validation and on the test images."""
        recipes = (replace(self.base, **changes, seed=seed) for seed in range(self.seeds))
        return [self._scores(recipe.completed(len(self.data.train))) for recipe in recipes]

    def _scores(self, recipe):
        key = fingerprint([asdict(recipe), self.data.digest])
        path = self.folder / f"{recipe.optimizer}-{recipe.loss}-{key}.npz"
        if not path.exists():
            start, checkpoint = time.process_time(), path.with_suffix(".safetensors")
            training = Training(self.data, recipe, device=self.device)
            training.run(checkpoint)
            splits = {"validation": self.data.validation, "test": self.data.test}
            with atomic_path(path) as scratch:
                np.savez(scratch, **{k: training.scores(rows).logits for k, rows in splits.items()})
            checkpoint.unlink()
            print(f"{path.name}: {time.process_time() - start:.0f} s of CPU", file=sys.stderr)
        with np.load(path) as kept:
            return Scores.from_logits(kept["validation"]), Scores.from_logits(kept["test"])

    def row(self, name, tests):
        """The mean over seeds of each column, in percent, with the deviation of several."""
        qualities = [Quality.of(scores, self.truth) for scores in tests]
        cells = [name]
        for column in COLUMNS:
            values = [100 * getattr(quality, column) for quality in qualities]
            spread = f" ± {np.std(values, ddof=1):.1f}" if len(values) > 1 else ""
            cells.append(f"{np.mean(values):.1f}{spread}")
        return cells


def post_hoc_rows(runs):
    labels = runs.data.labels[runs.data.validation]
    for name in CALIBRATORS:
        pairs = runs.scores(PLAIN)
        tests = [calibrate.create(name).fit(held, labels).transform(test) for held, test in pairs]
        yield runs.row(f"Cross-entropy, then {name}", tests)


def plot_reliability(runs, path):
    panels = {**TABLES["Fixed β"], "PID": {}}
    with style.figure(2.7 * len(panels), 3) as figure:
        axes = figure.subplots(1, len(panels), sharey=True)
        for ax, (name, changes) in zip(axes, panels.items(), strict=True):
            test = runs.scores(changes)[0][1]
            plots.reliability(ax, metrics.reliability(test, runs.truth))
            ax.set_title(f"{name}: ECE {100 * metrics.ece(test, runs.truth):.1f}")
            ax.get_legend().remove()
            ax.label_outer()
        style.save(figure, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", type=Path, help="a folder with train/ and test/")
    parser.add_argument("--scale", choices=SCALES, default="quick")
    parser.add_argument("--model", help="another network than the scale's own")
    parser.add_argument("--brief", action="store_true", help="only PID and cross-entropy")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--output", type=Path, default=Path("pid-comparison"))
    options = parser.parse_args()

    base = SCALES[options.scale]
    base = replace(base, model=options.model or base.model)
    data = load_dataset(options.dataset, preprocessing_for(base))
    if not len(data.test):
        parser.error(f"{options.dataset} has no test images")
    runs = Runs(data, base, options.output, options.seeds, options.device)
    for title, table in ({"Loss": BRIEF} if options.brief else TABLES).items():
        rows = [runs.row(k, [test for _, test in runs.scores(v)]) for k, v in table.items()]
        if title == "Loss":
            rows += post_hoc_rows(runs)
        print_table([title, *COLUMNS.values()], rows)
    if not options.brief:
        plot_reliability(runs, options.output / "reliability.png")
        print(f"Reliability diagrams: {options.output / 'reliability.png'}")


if __name__ == "__main__":
    main()
