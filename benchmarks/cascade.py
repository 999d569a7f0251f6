"""What the first stage loses against true labels, on sets too small to get a cascade by default.

python -m benchmarks.cascade [SET ...] [--shots 4] [--side 154] [--fast]

The head is fitted with up to 1,500 of a set's other images as its pool. Each quarter of those is
then answered by a student of the other three quarters.
"""

import argparse
import json

import numpy as np

from benchmarks.harness import DATA, FIELD_SETS, IMAGE_SETS, print_table
from surefoot import Classifier, Scores, metrics
from surefoot.classifier import cascade
from surefoot.classifier.student import Student
from surefoot.encode.encoder import Encoder
from surefoot.encode.towers import LayeredDinoTower
from surefoot.io.images.examples import read_examples

FOLDS, MAX_POOL = 4, 1500


def quality(probabilities, truth):
    right = probabilities.argmax(axis=1) == truth
    recall = np.mean([right[truth == column].mean() for column in np.unique(truth)])
    return np.array(
        [right.mean(), recall, metrics.ece(Scores.from_probabilities(probabilities), truth)]
    )


def trial(name, shots, side, tolerance):
    """The share sent on, and the changes in accuracy, mean per-class recall and ECE."""
    root = DATA / "images" / name
    examples = read_examples(root / f"shots-{shots}-seed-0.csv")
    files = sorted(set(map(str, root.glob("*/*/*"))) - set(examples.paths))
    pool = np.random.default_rng(0).permutation(files)[:MAX_POOL].tolist()
    classifier = Classifier(template=json.loads((root / "set.json").read_text())["template"])
    full = classifier.classify(pool, examples)
    classes, teacher = classifier.classes_, full.scores.probabilities
    truth = np.array([classes.index(path.split("/")[-2]) for path in full.paths])

    tower = LayeredDinoTower(classifier.model_.towers[1].checkpoint, settings={"image_size": side})
    views = Encoder([tower]).features(full.paths + examples.paths)
    targets = np.vstack([teacher, np.array(examples.labels)[:, None] == np.array(classes)])
    novelty = np.pad(full.novelty, (0, len(examples.paths)))
    answers, sent_on, rows = teacher.copy(), 0, np.arange(len(targets))
    for fold in range(FOLDS):
        held = (rows % FOLDS == fold) & (rows < len(truth))
        seen, unseen = ({view: x[mask] for view, x in views.items()} for mask in (~held, held))
        student = Student.fit(
            seen, targets[~held], novelty[~held], len(truth) - held.sum(), tolerance
        )
        logits, _, sure = student.answer(unseen)
        answers[rows[held][sure]] = Scores.from_logits(logits).probabilities[sure]
        sent_on += np.sum(~sure)
    return 100 * np.array(
        [sent_on / len(truth), *quality(answers, truth) - quality(teacher, truth)]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=FIELD_SETS + IMAGE_SETS)
    parser.add_argument("--shots", type=int, default=4)
    parser.add_argument("--side", type=int, default=154, choices=cascade.COSTS)
    parser.add_argument("--fast", action="store_true")
    options = parser.parse_args()
    tolerance = (cascade.FAST if options.fast else cascade.DEFAULT).tolerance
    found = {name: trial(name, options.shots, options.side, tolerance) for name in options.sets}
    found["Mean"] = np.mean(list(found.values()), axis=0)
    print_table(
        ["Set", "Sent on, %", "Accuracy", "Mean recall", "ECE"],
        [
            [name, f"{sent:.0f}", *(f"{x:+.1f}" for x in rest)]
            for name, (sent, *rest) in found.items()
        ],
    )
