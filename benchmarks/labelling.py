"""The labelling loop from names alone, on ready features: its accuracy, and that of its estimate.

The head, the choice of questions and the estimator are the product's own. A seed decides the
random draws. python -m benchmarks.labelling [SET ...] [--features FOLDER] [--seeds 20]
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, FIELD_SETS, print_table
from benchmarks.ready_features import ReadySet
from surefoot.adapt.space import Space
from surefoot.classifier.labelled import counted_as_right, settle
from surefoot.io.runs import Run
from surefoot.openset.novelty import Novelty
from surefoot.openset.selection import choose_to_label
from surefoot.review.answers import Answers
from surefoot.review.fit import Fit, held_out_by_name
from surefoot.review.questions import Questions
from surefoot.review.standing import assess
from surefoot.scores import Scores

ROUND = 25
TARGETS = np.arange(0.5, 0.96, 0.05)


@dataclass
class Simulation:
    """A review whose user answers with the true labels.

    Attributes:
        skipping: The chance that the user skips an image whose prediction is wrong.
    """

    ready: ReadySet
    skipping: float = 0.0

    def __post_init__(self):
        self.task = self.ready.task(0, 0)
        self.points = Space.fit(self.task.pool).project(self.task.pool)
        self.names = [str(row) for row in range(len(self.points))]
        self.first, _ = self.run({})

    def run(self, labelled):
        """The run of a refit on these answers, and its held-out predictions."""
        task, rows = self.task, np.array([int(name) for name in labelled], int)
        given = np.full(len(self.names), -1)
        given[rows] = self.ready.truth[rows]
        pool = {view: features[given < 0] for view, features in task.pool.items()}
        examples = {view: features[rows] for view, features in task.pool.items()}
        groups = np.arange(len(rows))
        taught = replace(task, examples=examples, labels=given[rows], groups=groups, pool=pool)
        head, novelty = self.ready.head().fit(taught), Novelty.fit(taught)
        logits = np.array(head.predict(task.pool).logits)
        settle(logits, given)
        scores, (rest,) = Scores.from_logits(logits, task.classes), np.nonzero(given < 0)
        chosen = rest[choose_to_label(self.points[rest], self.points[rows], scores[rest], ROUND)]
        accuracy = counted_as_right(head.accuracy(scores[rest], pool), given >= 0)
        columns = {"reviewed": given >= 0, "novelty": novelty.score(task.pool)}
        run = Run(Path(), self.names, scores, {}, [], chosen.tolist(), accuracy, columns)
        return run, held_out_by_name(head.held_out_, list(labelled))

    def steps(self, seed, rounds):
        """Yields the fit and the answers: after each answer, and again after each refit."""
        random, classes = np.random.default_rng(seed), self.task.classes
        draws, answers = random.random(len(self.names)), Answers(list(classes))
        fit = Fit(Questions(self.first, draws))
        for _ in range(rounds):
            done = list(answers.labels)
            for question in fit.questions.queue(done, len(done), ROUND, audit=False):
                made = answers.predictions[question.path] = fit.prediction(question, answers, "")
                label = classes[self.ready.truth[int(question.path)]]
                skipped = label != made.label and random.random() < self.skipping
                answers.labels[question.path] = None if skipped else label
                yield fit, answers
            run, held_out = self.run(answers.labelled)
            fit = Fit(Questions(run, draws), answers.labelled, held_out=held_out)
            yield fit, answers

    def accuracy(self, fit, answers):
        right = fit.questions.run.scores.predictions == self.ready.truth
        right[[int(name) for name in answers.labelled]] = True
        return right.mean()


def measure(simulation, seeds, rounds):
    """Truth, value, low and high: after each round, and when each target is first reached."""
    refits, stops = [], []
    for seed in range(seeds):
        waiting, last = TARGETS, None
        for fit, answers in simulation.steps(seed, rounds):
            standing = assess(fit, answers, "", {})
            row = [simulation.accuracy(fit, answers), *standing.accuracy.bounds().values()]
            stops += [[*row, target] for target in waiting[waiting <= standing.floor]]
            if fit is not last and last is not None:
                refits.append(row)
            waiting, last = waiting[waiting > standing.floor], fit
    return np.reshape(refits, (seeds, rounds, 4)), np.reshape(stops, (-1, 5))


def figures(refits, stops):
    truth, value, low, high = refits[:, 100 // ROUND - 1].T
    at_stop, _, stop_low, stop_high, target = stops.T
    shares = [
        *refits[:, 1::2, 0].mean(axis=0),
        np.mean(value - truth),
        np.abs(value - truth).mean(),
        np.mean(high - low),
        np.mean((low <= truth) & (truth <= high)),
    ]
    stopped = [(stop_low <= at_stop) & (at_stop <= stop_high), at_stop >= target]
    return [
        *(f"{100 * share:.1f}" for share in shares),
        len(stops),
        *(f"{100 * held.mean():.1f}" if len(stops) else "" for held in stopped),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=FIELD_SETS)
    parser.add_argument("--features", type=Path, default=DATA / "features")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--answers", type=int, default=100)
    parser.add_argument("--skipping", type=float, default=0.0)
    options = parser.parse_args()
    rounds = max(options.answers, 100) // ROUND
    results = {
        name: measure(
            Simulation(ReadySet(name, options.features), options.skipping), options.seeds, rounds
        )
        for name in options.sets
    }
    results["All"] = tuple(map(np.concatenate, zip(*results.values(), strict=True)))
    print_table(
        [
            "Set",
            *(f"Right at {ROUND * turn}" for turn in range(2, rounds + 1, 2)),
            *("Bias at 100", "Error", "Width", "Covered", "Stops", "Covered then", "Target met"),
        ],
        [[name, *figures(*result)] for name, result in results.items()],
    )


if __name__ == "__main__":
    main()
