"""Install a wheel and a git URL into new environments, and use them. `.ci/run` calls this.

python tests/check_installs.py EMPTY_FOLDER
"""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np

ROOT, SCRATCH = Path(__file__).resolve().parents[1], Path(sys.argv[1]).resolve()
UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command, code=0):
    done = subprocess.run(command, cwd=SCRATCH, capture_output=True, text=True)
    assert done.returncode == code, f"{command}: {done.stderr}"
    return done


def check_scores(programs):
    surefoot, reference = programs / "surefoot", ["--reference", "scores.npz", "--json"]
    assert "No module" in run(programs / "python", "-c", "import torch", code=1).stderr
    assert "ece" in json.loads(run(surefoot, "evaluate", "scores.npz", "--json").stdout)
    run(surefoot, "calibrate", "scores.npz", *reference, "-o", "out.csv", "--report", "out.html")
    assert "estimated_accuracy" in run(surefoot, "estimate", "scores.npz", *reference).stdout
    for command in (["demo"], ["benchmark", "."], ["train", ".", "-o", "model"]):
        assert "vision extra" in run(surefoot, *command, code=2).stderr


random = np.random.default_rng(0)
labels = random.integers(3, size=300)
np.savez(SCRATCH / "scores", logits=random.normal(size=(300, 3)) + np.eye(3)[labels], labels=labels)
run(*UV, "build", "--wheel", "--out-dir", SCRATCH, ROOT)
(wheel,) = SCRATCH.glob("*.whl")
for name, source in {"git": f"git+{ROOT.as_uri()}", "wheel": str(wheel)}.items():
    run(sys.executable, "-m", "venv", name)
    run(*UV, "pip", "install", "--python", name, source)
    check_scores(SCRATCH / name / "bin")

# The same build of PyTorch as here, which may be one that only pip's settings can find.
run("wheel/bin/pip", "install", "--no-compile", f"torch=={version('torch')}")
run(*UV, "pip", "install", "--python", "wheel", f"{wheel}[vision]")
demo = json.loads(run("wheel/bin/surefoot", "demo", "--json").stdout)
print("The demo:", demo["true_accuracy"], demo["estimated_accuracy"])
assert demo["true_accuracy"] > 0.8
