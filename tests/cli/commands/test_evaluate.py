import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from made_scores import overconfident

from surefoot import Scores, metrics

P, Y = overconfident(300, 3)
ECE = metrics.ece(Scores.from_probabilities(P), Y)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("a.npz", logits=np.log(P), labels=Y)
    np.save("a.npy", P)
    np.save("y.npy", Y)
    table = pd.DataFrame(P, columns=["prob_0", "prob_1", "prob_2"]).assign(label=Y, near=P[::-1, 0])
    table.to_csv("a.csv")
    table.to_parquet("a.parquet")


@pytest.mark.parametrize(
    "words", ["a.npz", "a.csv", "a.parquet", "a.npy --labels y.npy --kind probabilities"]
)
def test_every_format_gives_the_same_result(cli, words):
    result = cli("evaluate", *words.split(), "--json").json
    assert (result["rows"], result["ece"]) == (300, pytest.approx(ECE))
    assert result["intervals"]["ece"]["low"] < ECE < result["intervals"]["ece"]["high"]


def test_the_terminal_shows_metrics_and_a_threshold(cli):
    shown = cli("evaluate", "a.csv", "--target-accuracy", 0.8, "--proximity-column", "near").out
    assert all(part in shown for part in (f"{ECE:.4f}", "PIECE", "accept a confidence of"))


@pytest.mark.parametrize(
    ("columns", "more"),
    [
        ({"true_label": Y, "pred_label": P.argmax(axis=1)}, []),
        ({"correct": P.argmax(axis=1) == Y}, []),
        ({"label": P.argmax(axis=1), "novelty": P[:, 0], "second": P[:, 1]}, ["--labels", "y.npy"]),
    ],
)
def test_top1_tables(cli, columns, more):
    pd.DataFrame(columns | {"confidence": P.max(axis=1)}).to_csv("top.csv", index=False)
    result = cli("evaluate", "top.csv", *more, "--json").json
    assert (result["ece"], result["nll"]) == (pytest.approx(ECE), None)


def test_the_published_top1_table(cli, shared_data):
    result = cli("evaluate", shared_data / "predictions/cifar100_resnet110_top1.csv", "--json").json
    assert (result["accuracy"], result["ece"]) == pytest.approx((0.7148, 0.184805), abs=1e-6)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.npy --labels y.npy", "--kind"),
        ("a.npy --kind probabilities", "--labels"),
        ("gone.csv", "missing"),
        ("a.csv --label-column truth", "truth"),
        ("a.npz --bins 0", "bins"),
        ("a.npz --target-accuracy 95", "between 0 and 1"),
    ],
)
def test_bad_input_exits_with_2(cli, words, message):
    outcome = cli("evaluate", *words.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_scores_need_no_pytorch():
    program = (
        "import sys; sys.modules['torch'] = None; from surefoot.cli.app import main; "
        "main(['calibrate', 'a.npz', '--reference', 'a.csv', '-o', 'out.parquet'])"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
