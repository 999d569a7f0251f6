"""Error, accuracy and ECE in each precision of the CPU, and what the fit's check chooses.

    python -m benchmarks.precision [--features FOLDER] [SET ...]

The last table magnifies int8's error, to show how much of it costs how much accuracy. Features
go through the cache, so only the first run takes long.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.encoder_waits import default_towers
from benchmarks.harness import DATA, print_table
from benchmarks.ready_features import ReadySet
from surefoot import metrics
from surefoot.classifier.precision import checked, relative_error
from surefoot.encode.encoder import Encoder

SEEDS, SHOTS, MAGNIFIED = range(3), (1, 4, 16), (2, 3, 5)


def graded(data, views, shots):
    """Accuracy and ECE in points, as means over the seeds."""
    tasks = (data.task(shots, seed, **views) for seed in SEEDS)
    runs = (data.head().fit(task).predict(task.pool) for task in tasks)
    figures = [(np.mean(s.predictions == data.truth), metrics.ece(s, data.truth)) for s in runs]
    return 100 * np.mean(figures, axis=0)


def rows(name, folder):
    data = ReadySet(name, folder)
    paths = [str(data.root / path) for path in data.paths]
    encoders = {p: Encoder(default_towers(), precision=p) for p in ("int8", "mixed", "fp32")}
    features = {precision: encoder.features(paths) for precision, encoder in encoders.items()}
    exact, cells = features["fp32"], []
    for views in features.values():
        accuracy, ece = np.mean([graded(data, views, shots) for shots in SHOTS], axis=0)
        cells.append(f"{relative_error(exact, views, exact):.3f} / {accuracy:.1f} / {ece:.1f}")
    best, losses = graded(data, exact, 4)[0], []
    for times in MAGNIFIED:
        views = {view: x + times * (features["int8"][view] - x) for view, x in exact.items()}
        loss = best - graded(data, views, 4)[0]
        losses.append(f"{relative_error(views, views, exact):.2f} / {loss:.1f}")
    chosen = checked(encoders["int8"], [], paths).runtime.precision
    return [name, *cells, chosen], [name, *losses]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["neu_steel"])
    parser.add_argument("--features", type=Path, default=DATA / "features")
    options = parser.parse_args()
    accuracy, errors = zip(*(rows(name, options.features) for name in options.sets), strict=True)
    print_table(["Error / accuracy / ECE", "int8", "mixed", "fp32", "Chosen"], accuracy)
    print_table(["Error / points lost at 4 shots", *(f"{k}×" for k in MAGNIFIED)], errors)
