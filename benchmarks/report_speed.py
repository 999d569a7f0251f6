"""The size and speed of the report, and the wait for the review's next image.

The run has 100,000 simulated predictions, on links to a 12-megapixel photo.
Needs the dev extra and Chromium: python benchmarks/report_speed.py [ROWS [CLASSES]]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_sample_image

from surefoot import Scores, report
from surefoot.classifier import Predictions
from surefoot.estimate import Estimate
from surefoot.estimate.outlook import class_outlooks

ANSWERS, SECONDS_BETWEEN_KEYS, LINKS_PER_FILE = 30, 0.5, 10_000
# From the key's own time stamp to the frame after the next image is decoded.
STOPWATCH = """
window.waits = [];
window.addEventListener("keydown", async (event) => {
  await document.querySelector("#stage img").decode();
  requestAnimationFrame(() => setTimeout(() => waits.push(performance.now() - event.timeStamp)));
});
"""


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
        runner_up=np.argpartition(logits, -2)[:, -2],
        novelty=novelty,
        unknown=novelty > 0.99,
        target_accuracy=None,
        label_next=np.arange(40),
        estimated_accuracy=Estimate(0.87, 0.82, 0.91),
        nuclear_norm=0.9,
        classes=class_outlooks(scores, 0.87),
        skipped=[],
        encoded=0,
        origin={},
    )


def time_review(table: Path) -> None:
    command = [sys.executable, "-m", "surefoot", "review", table, "--no-browser", "--json"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server, sync_playwright() as driver:
        try:
            url = json.loads(server.stdout.readline())["url"]
            print(f"review: listening after {time.perf_counter() - start:.1f} s")
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
            tab, saves = browser.new_page(), []
            tab.on(
                "requestfinished", lambda r: r.post_data and saves.append(r.timing["responseEnd"])
            )
            tab.goto(url)
            tab.wait_for_load_state("networkidle")
            tab.evaluate(STOPWATCH)
            for _ in range(ANSWERS):
                tab.keyboard.press("Enter")
                tab.wait_for_timeout(1000 * SECONDS_BETWEEN_KEYS)
            for what, waits in (("next image", tab.evaluate("waits")), ("answer on disk", saves)):
                print(f"{what}: median {np.median(waits):.0f} ms, worst {max(waits):.0f} ms")
        finally:
            server.kill()


def main(rows: int = 100_000, classes: int = 100) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "photos").mkdir()
        predictions = simulate(folder / "photos", rows, classes)
        start = time.perf_counter()  # Matplotlib's import counts too
        report.page(predictions).save(folder / "report.html")
        seconds, size = time.perf_counter() - start, (folder / "report.html").stat().st_size
        print(f"report of {rows:,} × {classes:,}: {seconds:.2f} s, {size / 1e6:.2f} MB")
        predictions.save(folder / "predictions.csv")
        time_review(folder / "predictions.csv")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
