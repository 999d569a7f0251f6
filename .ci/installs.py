"""Install Surefoot as users do, and use it. `.ci/run` calls this.

    python .ci/installs.py [--torch VERSION] [CHECK ...]

A CHECK is `platforms`, `base` or `lowest`; the default is all three.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from itertools import product
from multiprocessing.pool import ThreadPool
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
UV = [sys.executable, "-m", "uv", "--quiet"]

PYTHONS = ("3.11", "3.12", "3.13", "3.14")
VISION = ["--extra", "vision"]
PLATFORMS = {
    "x86_64-manylinux_2_28": VISION,
    "aarch64-manylinux_2_28": VISION,
    "x86_64-pc-windows-msvc": VISION,
    "aarch64-apple-darwin": VISION,
    "x86_64-apple-darwin": [],  # PyTorch ended at 2.2 on Intel Macs
}
# PyTorch is the one package that is not at its lower bound by default: that is 3 GB of CUDA
# libraries, and pip may have a CPU build of this release at hand.
OLDER_TORCH = "2.13.0"
TEST_TOOLS = [
    "pytest",
    "pytest-timeout",
    "pytest-xdist",
    "playwright",
    "protobuf",
    "openpyxl",
    "pyarrow",
    "pandas",
]
LOWEST_TESTS = ["tests/cli/test_main_job.py", "tests/io", "tests/released"]


def run(*command, code=0):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == code, f"{command}:\n{done.stdout}\n{done.stderr}"
    return done


def platforms(_):
    """Everything has a wheel, so that nobody needs a compiler."""
    os.environ["MACOSX_DEPLOYMENT_TARGET"] = "14.0"

    def resolve(platform, python):
        target = ["--python-platform", platform, "--python-version", python, "--only-binary=:all:"]
        run(*UV, "pip", "compile", ROOT / "pyproject.toml", *PLATFORMS[platform], *target)

    with ThreadPool(8) as pool:  # they mostly wait for the registry
        pool.starmap(resolve, product(PLATFORMS, PYTHONS))


def base(_):
    """From a git URL and without PyTorch, all that starts from scores works."""
    run(*UV, "venv", "base")
    run(*UV, "pip", "install", "--python", "base", f"git+{ROOT.as_uri()}")
    random = np.random.default_rng(0)
    labels = random.integers(3, size=300)
    np.savez("scores", logits=random.normal(size=(300, 3)) + np.eye(3)[labels], labels=labels)

    surefoot, reference = "base/bin/surefoot", ["--reference", "scores.npz", "--json"]
    assert "No module" in run("base/bin/python", "-c", "import torch", code=1).stderr
    assert "ece" in json.loads(run(surefoot, "evaluate", "scores.npz", "--json").stdout)
    run(surefoot, "calibrate", "scores.npz", *reference, "-o", "out.csv", "--report", "out.html")
    assert "estimated_accuracy" in run(surefoot, "estimate", "scores.npz", *reference).stdout
    for command in (["demo"], ["benchmark", "."], ["train", ".", "-o", "model"]):
        assert "vision extra" in run(surefoot, *command, code=2).stderr


def lowest(options):
    """From a wheel, at the declared lower bounds: the demo on the real checkpoints, and tests."""
    declared = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["vision"]
    pins = [line.replace(">=", "==") for line in declared if not re.match(r"torch\b", line)]
    run(*UV, "build", "--wheel", "--out-dir", ".", ROOT)
    run(*UV, "venv", "lowest")
    pip = [sys.executable, "-m", "pip", "--python", "lowest"]
    run(*pip, "install", "--no-compile", f"torch=={options.torch}")
    run(*UV, "pip", "install", "--python", "lowest", *Path().glob("*.whl"), *pins, *TEST_TOOLS)

    os.environ["SUREFOOT_CACHE"] = str(Path("cache").resolve())
    demo = json.loads(run("lowest/bin/surefoot", "demo", "--json").stdout)
    assert demo["true_accuracy"] > 0.8, demo
    run("lowest/bin/pytest", "-q", *(ROOT / path for path in LOWEST_TESTS))


if __name__ == "__main__":
    checks = {check.__name__: check for check in (platforms, base, lowest)}
    parser = argparse.ArgumentParser()
    parser.add_argument("checks", nargs="*", default=list(checks))
    parser.add_argument("--torch", default=OLDER_TORCH)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in options.checks:
            checks[name](options)
            print(f"Passed: {name}", flush=True)
