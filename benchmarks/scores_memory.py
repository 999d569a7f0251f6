"""Time and memory of `evaluate` and `calibrate` on a large NPY file. Linux only.

Usage: python -m benchmarks.scores_memory [ROWSxCLASSES] [METHOD ...]
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table
from surefoot._utils.chunks import row_slices
from surefoot.io.tables.arrays import write_npy


def write_scores(folder, rows, classes):
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=rows)

    def blocks():
        for run in row_slices(rows, classes):
            logits = random.standard_normal((len(labels[run]), classes), dtype=np.float32)
            logits[np.arange(len(logits)), labels[run]] += 4
            yield 5 * logits

    write_npy(folder / "logits.npy", blocks(), rows)
    np.save(folder / "labels.npy", labels)


def measure(folder, *arguments):
    """Seconds, and the peak of resident memory that is no mapped file, sampled every 5 ms."""
    command = [sys.executable, "-m", "surefoot", *arguments, "--kind=logits", "--labels=labels.npy"]
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s+(\d+)", status))])
            time.sleep(0.005)
    if process.returncode:
        sys.exit(process.returncode)
    return f"{time.perf_counter() - start:.1f}", f"{peak * 1024 / 1e6:.0f}"


if __name__ == "__main__":
    size, *methods = sys.argv[1:] or ["500000x1000"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_scores(folder, *map(int, size.split("x")))
        rows = [["evaluate", *measure(folder, "evaluate", "logits.npy")]]
        for method in methods or ["auto", "temperature"]:
            job = ("calibrate", "logits.npy", "--reference=logits.npy", "-o", "out.npy")
            rows.append([f"calibrate, {method}", *measure(folder, *job, "--method", method)])
    print_table([size, "Seconds", "MB beyond the mapped file"], rows)
