"""The default head's accuracy, honesty and cost, on ready features.

    python benchmarks/few_shot.py [PART ...] [--features FOLDER] [--sets a b] [--seeds 3]

Parts: accuracy, pools, mixed, speed, memory. The default is the first three.
"""

import argparse
import json
import resource
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, IMAGE_SETS, best_seconds, print_table
from benchmarks.ready_features import ReadySet
from surefoot import metrics
from surefoot._utils.rows import unit
from surefoot.adapt import Task
from surefoot.adapt.default import DefaultHead
from surefoot.adapt.zero_shot import ZeroShot

SHOTS = (0, 1, 4, 16)
WIDTHS = {"embedding": 768, "early": 768, "middle": 768, "late": 768, "ssl": 384}


def rows_of(views, rows):
    return {view: features[rows] for view, features in views.items()}


def graded(head, views, truth):
    """Accuracy, ECE, the estimate's gap, whether its interval covers, and its width, in points."""
    scores = head.predict(views)
    right, estimate = np.mean(scores.predictions == truth), head.accuracy(scores, views)
    covered = estimate.low <= right <= estimate.high
    figures = right, metrics.ece(scores, truth), estimate.value - right, covered
    return 100 * np.array([*figures, estimate.high - estimate.low])


def honesty(runs):
    _, ece, gap, covered, width = np.reshape(runs, (-1, 5)).T
    figures = ece.mean(), gap.mean(), np.abs(gap).mean(), covered.mean(), width.mean()
    return [f"{figure:.1f}" for figure in figures]


def accuracy(sets, seeds):
    """On the pool, and on the train images that were neither examples nor in the pool."""
    peers = json.loads((DATA / "peers.json").read_text())
    pooled, fresh = ({(name, k): [] for name in sets for k in SHOTS} for _ in range(2))
    for name, shots in pooled:
        data = sets[name]
        for seed in range(seeds if shots else 1):
            task = data.task(shots, seed)
            head = DefaultHead().fit(task)
            pooled[name, shots].append(graded(head, task.pool, data.truth))
            new = ~data.test
            new[data.shot_rows(shots, seed)] = False
            if new.any():
                truth = data.stored["labels"][new]
                fresh[name, shots].append(graded(head, rows_of(data.views, new), truth))
    ours = np.array([[np.mean(pooled[name, k], axis=0)[0] for k in SHOTS] for name in sets])
    best = np.array(
        [[max(p["accuracy"] for p in peers[name][str(k)].values()) for k in SHOTS] for name in sets]
    )
    print_table(
        ["Accuracy (best peer)", *(f"{k} shots" for k in SHOTS)],
        [
            [name, *(f"{a:.1f} ({b:.1f})" for a, b in zip(*cells, strict=True))]
            for name, *cells in zip(
                [*sets, "Mean"], [*ours, ours.mean(0)], [*best, best.mean(0)], strict=True
            )
        ],
    )
    print(f"Mean error from 1 shot: {100 - ours[:, 1:].mean():.1f}\n")
    header = ["ECE", "Estimate - truth", "Its mean error", "Covered", "Width"]
    print_table(["Set", "Shots", *header], [[*cell, *honesty(r)] for cell, r in pooled.items()])
    print_table(
        ["Images", "Shots", *header],
        [
            [
                title,
                some,
                *honesty([r for (_, k), runs in table.items() if k in some for r in runs]),
            ]
            for title, table in (("Pool", pooled), ("New", fresh))
            for some in (SHOTS[:2], SHOTS[2:])
        ],
    )


def hostile_pools(data, stranger, shown, random):
    """For each kind: the data set's rows that are in the pool, and any foreign features."""
    labels, test = data.stored["labels"], np.flatnonzero(data.test)
    classes = random.permutation(labels.max() + 1)
    large = np.setdiff1d(np.flatnonzero(labels == classes[0]), shown)
    rest = random.permutation(test[labels[test] != classes[0]])[: len(large) // 9]
    foreign = random.permutation(len(stranger.paths))[: len(test) // 4]
    kept = random.random(len(test)) < 10 ** -(classes / classes.max())[labels[test]]
    for kind, rows, others in (
        ("90% one class", np.concatenate([large, rest]), []),
        ("Lacks half the classes", test[np.isin(labels[test], classes[::2])], []),
        ("A fifth foreign", test, foreign),
        ("Classes from 10 to 1", test[kept], []),
    ):
        yield kind, rows, rows_of(stranger.views, others)


def pools(sets, seeds):
    """Recall is measured on all the test images of the classes, since a skewed pool has few."""
    gains = {}
    for index, (name, data) in enumerate(sets.items()):
        stranger, labels = list(sets.values())[index - 1], data.stored["labels"]
        for shots in SHOTS[:3]:
            for seed in range(seeds):
                task, random = data.task(shots, seed), np.random.default_rng([shots, seed])
                alone = DefaultHead().fit(replace(task, pool=rows_of(task.pool, [])))
                before = alone.predict(data.views).predictions == labels
                shown = data.shot_rows(shots, seed)
                for kind, rows, foreign in hostile_pools(data, stranger, shown, random):
                    pool = {v: np.vstack([x[rows], foreign[v]]) for v, x in data.views.items()}
                    head = DefaultHead().fit(replace(task, pool=pool))
                    gain = 100.0 * (head.predict(data.views).predictions == labels) - 100 * before
                    judged = data.test & np.isin(labels, labels[rows])
                    runs = gains.setdefault((kind, shots), {}).setdefault(name, [])
                    runs.append([gain[rows].mean(), gain[judged].mean()])
    print_table(
        ["Gain from the pool: accuracy / recall", "Shots", *sets, "Mean"],
        [
            [*cell, *("{:+.1f} / {:+.1f}".format(*pair) for pair in [*means, np.mean(means, 0)])]
            for cell, by_set in sorted(gains.items())
            for means in [[np.mean(runs, axis=0) for runs in by_set.values()]]
        ],
    )


def mixed(sets, seeds):
    """16 examples for the first half of the classes, and names alone for the rest."""
    results = {}
    for name, data in sets.items():
        for seed in range(seeds):
            full = data.task(16, seed)
            count = (len(full.classes) + 1) // 2
            shown, base = full.labels < count, data.truth < count
            examples, labels = rows_of(full.examples, shown), full.labels[shown]
            task = replace(full, examples=examples, labels=labels, groups=full.groups[shown])
            known = replace(task, classes=task.classes[:count], text=task.text[:count])
            later = DefaultHead().fit(replace(known, pool=rows_of(task.pool, base)))
            for title, head in (
                ("Zero-shot", ZeroShot().fit(task)),
                ("Default", DefaultHead().fit(task)),
                ("Default, no pool", DefaultHead().fit(replace(task, pool=rows_of(task.pool, [])))),
                ("Default, added later", later.with_classes(task.classes, task.text)),
            ):
                scores = head.predict(task.pool)
                old, new = (np.mean((scores.predictions == data.truth)[x]) for x in (base, ~base))
                figures = old, new, 2 * old * new / (old + new), metrics.ece(scores, data.truth)
                results.setdefault(title, {}).setdefault(name, []).append(100 * np.array(figures))
    print_table(
        ["Base / new / harmonic mean / ECE", *sets, "Mean"],
        [
            [title, *(" / ".join(f"{x:.1f}" for x in row) for row in [*means, np.mean(means, 0)])]
            for title, by_set in results.items()
            for means in [[np.mean(runs, axis=0) for runs in by_set.values()]]
        ],
    )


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
    parts = {part.__name__: part for part in (accuracy, pools, mixed, speed, memory)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts)[:3], metavar="PART")
    parser.add_argument("--features", type=Path, default=DATA / "features")
    parser.add_argument("--sets", nargs="+", default=IMAGE_SETS)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    needed = args.sets if set(args.parts) - {"speed", "memory"} else []
    sets = {name: ReadySet(name, args.features) for name in needed}
    for part in args.parts:
        parts[part](sets, args.seeds)


if __name__ == "__main__":
    main()
