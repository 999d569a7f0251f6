"""The time and size of the report of a large run of 12-megapixel photos.

python -m benchmarks.report_speed [ROWS CLASSES]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

from surefoot import Scores, report
from surefoot.classifier import Predictions
from surefoot.estimate import Estimate

LINKS_PER_FILE = 10_000


def simulate(root: Path, rows: int, classes: int) -> Predictions:
    random = np.random.default_rng(0)
    photo = np.array(Image.fromarray(load_sample_image("china.jpg")).resize((4000, 3000)))
    grainy = Image.fromarray(photo.clip(0, 240) + random.integers(16, size=photo.shape, dtype="u1"))
    paths = [f"{row:07}.jpg" for row in range(rows)]
    for row, path in enumerate(paths):
        if row % LINKS_PER_FILE:
            os.link(root / paths[row - 1], root / path)
        else:
            grainy.save(root / path, quality=90)
    logits = 2 * random.standard_normal((rows, classes), np.float32)
    logits[np.arange(rows), random.integers(classes, size=rows)] += 9
    scores, novelty = Scores.from_logits(logits), random.random(rows)
    return Predictions(
        root=root,
        paths=paths,
        scores=scores,
        estimate=lambda: Estimate(0.87, 0.82, 0.91),
        suggest=lambda: np.arange(40),
        novelty=novelty,
    )


def main(rows: int = 100_000, classes: int = 100) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "photos").mkdir()
        predictions = simulate(folder / "photos", rows, classes)
        start = time.perf_counter()  # Matplotlib's import counts too
        report.page(predictions).save(folder / "report.html")
        seconds, size = time.perf_counter() - start, (folder / "report.html").stat().st_size
        print(f"report of {rows:,} × {classes:,}: {seconds:.2f} s, {size / 1e6:.2f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
