"""The default head's accuracy, honesty and cost, on ready features.

    python -m benchmarks.few_shot [PART ...] [--data FOLDER] [--sets a b] [--seeds 3]

Parts: accuracy, absent, two_classes, new_images, mixed, methods, speed, memory. Each set is judged
by weights that were fitted without it. `python -m recipes --only data` gathers the data folder.
"""

import argparse
import json
import resource
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import FIELD_SETS, best_seconds, print_table
from benchmarks.ready_features import ReadySet
from surefoot import metrics
from surefoot._utils.rows import unit
from surefoot.adapt import DefaultHead, Task
from surefoot.classifier.methods import create_head
from surefoot.encode.checkpoint import DEFAULT_CHECKPOINT, Checkpoint
from surefoot.encode.text import TextSide

SHOTS = (0, 1, 4, 16)
WIDTHS = {"embedding": 768, "early": 768, "middle": 768, "late": 768, "ssl": 384}
ABSENT_NAMES = json.loads(Path(__file__).with_name("absent_names.json").read_text("utf-8"))


def rows_of(views, rows):
    return {view: features[rows] for view, features in views.items()}


def graded(head, views, truth):
    """One run's figures, in points."""
    scores = head.predict(views)
    estimate, right = head.accuracy(scores, views), scores.predictions == truth
    figures = {
        "accuracy": right.mean(),
        "recall": np.mean([right[truth == c].mean() for c in np.unique(truth)]),
        "estimate": estimate.value,
        "error": abs(estimate.value - right.mean()),
        "covers": estimate.low <= right.mean() <= estimate.high,
        "width": estimate.high - estimate.low,
        "overclaim": estimate.low - right.mean(),
        "ece": metrics.ece(scores, truth),
    }
    return {name: 100 * float(value) for name, value in figures.items()}


def grid(sets, seeds, run, shots=SHOTS):
    """`run(set, task)` for each set, number of shots and seed. Names alone have one draw."""
    runs = {}
    for name, data in sets.items():
        for count in shots:
            some = [run(data, data.task(count, seed)) for seed in range(seeds if count else 1)]
            runs[name, count] = some if count else some * seeds
    return runs


def mean(runs, figure, shots=SHOTS):
    chosen = [one[figure] for (_, count), some in runs.items() if count in shots for one in some]
    return float(np.mean(chosen))


def print_cells(runs, title, *figures):
    shots = sorted({count for _, count in runs})

    def cell(key):
        return " / ".join(f"{mean({key: runs[key]}, figure):.1f}" for figure in figures)

    names = dict.fromkeys(name for name, _ in runs)
    rows = [[name, *(cell((name, count)) for count in shots)] for name in names]
    print_table([title, *(f"{count} shots" for count in shots)], rows)


def print_honesty(runs, title):
    figures, rows = ("accuracy", "recall", "error", "covers", "width", "ece"), []
    for shots in ((0, 1), (4, 16), (1, 4, 16), SHOTS):
        some = [one for (_, count), seeds in runs.items() if count in shots for one in seeds]
        if some:
            means = [f"{mean(runs, figure, shots):.1f}" for figure in figures]
            rows.append([shots, *means, f"{max(one['overclaim'] for one in some):.1f}"])
    print_table([title, *figures, "worst low end less truth"], rows)


def embedded(data, names):
    return TextSide(Checkpoint.resolve(DEFAULT_CHECKPOINT), data.template).embed(names)


def without_pool(task):
    return replace(task, pool=rows_of(task.pool, slice(0)))


def accuracy(sets, seeds):
    runs = grid(
        sets, seeds, lambda data, task: graded(data.head().fit(task), task.pool, data.truth)
    )
    print_cells(runs, "Accuracy / its estimate / width", "accuracy", "estimate", "width")
    print_honesty(runs, "Shots")


def new_images(sets, seeds):
    """`fit` on the examples alone, then `predict`."""

    def run(data, task):
        return graded(data.head().fit(without_pool(task)), task.pool, data.truth)

    runs = grid(sets, seeds, run)
    print_cells(runs, "No pool: accuracy / its estimate / width", "accuracy", "estimate", "width")
    print_honesty(runs, "Shots, no pool")


def absent(sets, seeds):
    """As many further names as there are classes, of things that never occur."""

    def run(data, task):
        names = ABSENT_NAMES[data.name].split(",")
        text = np.vstack([task.text, embedded(data, names)])
        longer = replace(task, classes=(*task.classes, *names), text=text)
        before, after = (data.head().fit(t).predict(task.pool).predictions for t in (task, longer))
        cost = np.mean(before == data.truth) - np.mean(after == data.truth)
        return {"cost": 100 * cost, "taken": 100 * np.mean(after >= len(task.classes))}

    runs = grid({name: sets[name] for name in sets if name in ABSENT_NAMES}, seeds, run)
    print_cells(runs, "Absent names: points lost / share taken", "cost", "taken")


def two_classes(sets, seeds):
    """`solar_thermal` as all faults against `no_anomaly`."""

    def run(data, task):
        sound, names = task.classes.index("no_anomaly"), ("no_anomaly", "fault")
        task = replace(task, classes=names, text=embedded(data, names))
        head = data.head().fit(replace(task, labels=(task.labels != sound).astype(int)))
        return graded(head, task.pool, (data.truth != sound).astype(int))

    runs = grid({"solar_thermal": sets["solar_thermal"]}, seeds, run)
    print_cells(runs, "Two classes: accuracy / estimate / covers", "accuracy", "estimate", "covers")


def mixed(sets, seeds):
    """The first half of the classes have examples, and the others only a name."""

    def run(data, task):
        half = (len(task.classes) + 1) // 2
        rows, base = task.labels < half, data.truth < half
        examples = rows_of(task.examples, rows)
        task = replace(task, examples=examples, labels=task.labels[rows], groups=task.groups[rows])
        right = data.head().fit(task).predict(task.pool).predictions == data.truth
        return {"base": 100 * right[base].mean(), "new": 100 * right[~base].mean()}

    print_cells(grid(sets, seeds, run, (4, 16)), "With examples / with only a name", "base", "new")


def methods(sets, seeds):
    """The estimates of other heads."""
    for method in ("zero-shot", "linear-probe", "tip-adapter", "proker"):

        def run(data, task, method=method):
            return graded(create_head(method).fit(task), task.pool, data.truth)

        print_honesty(grid(sets, seeds, run, SHOTS[method != "zero-shot" :]), method)


def made_up_task(classes, shots, pool):
    random = np.random.default_rng(0)
    labels = np.arange(classes * shots + pool) % classes
    views, centres = {}, {}
    for view, width in WIDTHS.items():
        centres[view] = random.standard_normal((classes, width), np.float32) / 2
        views[view] = random.standard_normal((len(labels), width), np.float32)
        for label, centre in enumerate(centres[view]):
            views[view][label::classes] += centre
    count = classes * shots
    examples, rest = rows_of(views, slice(count)), rows_of(views, slice(count, None))
    names, text = tuple(map(str, range(classes))), unit(centres["embedding"])
    return Task(names, examples, labels[:count], np.arange(count), rest, text, 20.0)


def speed(*_):
    rows = []
    for size in ((10, 4, 1000), (100, 16, 10_000)):
        task, head = made_up_task(*size), DefaultHead()
        fit = best_seconds(lambda task=task, head=head: head.fit(task))
        rate = size[2] / best_seconds(
            lambda task=task, head=head: head.predict(task.pool), budget=1
        )
        rows.append([*size, f"{fit:.2f}", f"{rate:,.0f}"])
    print_table(["Classes", "Shots", "Pool", "Seconds to fit", "Predictions a second"], rows)


def memory(*_):
    task, start = made_up_task(1000, 16, 100_000), time.process_time()
    DefaultHead().fit(task).predict(task.pool)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    seconds = time.process_time() - start
    print(
        f"1,000 classes, 16 shots, pool of 100,000: peak {peak:.2f} GB, {seconds:.0f} CPU seconds"
    )


def main():
    every = accuracy, absent, two_classes, new_images, mixed, methods, speed, memory
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["accuracy"], metavar="PART")
    parser.add_argument("--sets", nargs="+", default=FIELD_SETS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--shipped", action="store_true", help="use weights that saw the sets")
    args = parser.parse_args()
    needed = args.sets if set(args.parts) - {"speed", "memory"} else []
    sets = {name: ReadySet(name, shipped=args.shipped) for name in needed}
    for part in args.parts:
        parts[part](sets, args.seeds)


if __name__ == "__main__":
    main()
