"""DAC on new classes, over many sets: python -m benchmarks.dac [--tuners A B] [--sets A B]

It is the base-to-new protocol at 16 shots, without the parts that need further encoding. The
cache keeps every tuning, so the script may be stopped and started again. "Best γ" is the one
factor for all classes that gives the least ECE on the test labels, which no method may see.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, print_table
from benchmarks.ready_features import ReadySet
from surefoot import Scores, metrics
from surefoot._utils.chunks import sampled_rows
from surefoot._utils.rows import unit
from surefoot.calibrate import DistanceAware
from surefoot.encode.checkpoint import DEFAULT_CHECKPOINT, Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.text import TextSide
from surefoot.train.prompts.learning import learn
from surefoot.train.prompts.text_side import PromptedText
from surefoot.train.prompts.tower import PromptedTower

SETS = ("eurosat", "neu_steel", "blood_cells", "coffee_leaves", "trap_night", "solar_thermal")
COLUMNS = ("Frozen accuracy", "Frozen ECE", "Accuracy", "ECE", "With DAC", "With the best γ")
BINS = 10
FACTORS = np.geomspace(0.02, 3, 100)


def tune(data, task, base, method, seed, steps):
    """The tuned embeddings of every class, and of the test images of the new ones."""
    text = TextSide(Checkpoint.resolve(DEFAULT_CHECKPOINT), data.template)
    paths, kept = np.array([str(data.root / path) for path in data.paths]), task.labels < base
    examples = {"embedding": task.examples["embedding"][kept]}
    task = replace(task, examples=examples, labels=task.labels[kept])
    weights = learn(method, task, paths[data.shot_rows(16, seed)][kept].tolist(), text, steps=steps)
    images = task.pool["embedding"]
    if "visual" in weights:
        tower = PromptedTower(text.checkpoint, weights={"visual": weights.pop("visual")})
        files = paths[data.test].tolist()
        images = Encoder([tower], precision="mixed").features(files)["embedding"]
    tuned = PromptedText(text.checkpoint, text.template, weights, exact=False)
    return tuned.embed(task.classes), images


def grade(data, task, base, tuned, images):
    """`COLUMNS` in points, then DAC's mean γ and the best one."""
    new = data.truth >= base
    labels = data.truth[new] - base

    def scores(images, text, factor=1.0):
        return Scores.from_logits(factor * task.logit_scale * unit(images) @ text[base:].T)

    frozen, plain = scores(task.pool["embedding"][new], task.text), scores(images, tuned)
    dac = DistanceAware(task.text[:base], tuned[:base])
    errors = [metrics.ece(scores(images, tuned, factor), labels, BINS) for factor in FACTORS]
    figures = [
        metrics.accuracy(frozen, labels),
        metrics.ece(frozen, labels, BINS),
        metrics.accuracy(plain, labels),
        metrics.ece(plain, labels, BINS),
        metrics.ece(dac.transform(plain, task.text[base:], tuned[base:]), labels, BINS),
        min(errors),
    ]
    used = dac.scales(task.text[base:], tuned[base:])[plain.predictions].mean()
    return [*(100 * figure for figure in figures), used, FACTORS[np.argmin(errors)]]


def trial(data, method, seed, options):
    base = (len(data.stored["classes"]) + 1) // 2
    rows = np.flatnonzero(data.test & (data.stored["labels"] >= base))
    data.test = np.isin(np.arange(len(data.test)), rows[sampled_rows(len(rows), options.images)])
    data.truth, task = data.stored["labels"][data.test], data.task(16, seed)
    return grade(data, task, base, *tune(data, task, base, method, seed, options.steps))


def cells(figures):
    return [*(f"{x:.1f}" for x in figures[:-2]), *(f"{x:.2f}" for x in figures[-2:])]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tuners", nargs="+", default=["coop", "kgcoop", "maple"])
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--steps", type=int, help="by default, each tuner's own")
    parser.add_argument("--images", type=int, default=1000, help="the most that a set is graded on")
    parser.add_argument("--features", type=Path, default=DATA / "features")
    options = parser.parse_args()
    sets = {name: ReadySet(name, options.features) for name in options.sets}
    for method in options.tuners:
        means = {
            name: np.mean([trial(data, method, s, options) for s in range(options.seeds)], axis=0)
            for name, data in sets.items()
        }
        means["Mean"] = np.mean(list(means.values()), axis=0)
        rows = [[name, *cells(figures)] for name, figures in means.items()]
        print_table([f"{method}, new classes", *COLUMNS, "DAC's γ", "Best γ"], rows)


if __name__ == "__main__":
    main()
