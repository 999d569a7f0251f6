"""Runs and reviews of format 1 open whole, in a project folder that has moved."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

from surefoot.review import Review

TABLES = ["answered.csv", "predicted.parquet", "by-network.jsonl"]
TABLES += ["refitted-review/predictions.csv"]


@pytest.fixture(autouse=True)
def own_copy(project, tmp_path, monkeypatch):
    leave = shutil.ignore_patterns("models", "hub", "calibrators", "manual", "interrupted")
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "project", ignore=leave))


def column(table, name):
    with Path(table).open(encoding="utf-8-sig", newline="") as file:
        return {row["path"]: row[name].lstrip("'") for row in csv.DictReader(file)}


@pytest.mark.parametrize("table", TABLES)
def test_a_run_is_exported(table, cli):
    outcome = cli("export", table, "-o", "out.csv", "--folders", "sorted", "--copy")
    assert outcome.code == 0, outcome.err
    assert len(column("out.csv", "label")) == len(list(Path("sorted").glob("*/*.png"))) == 30
    if table.endswith(".csv"):
        assert column("out.csv", "label") == column(table, "label")


@pytest.mark.parametrize("table", TABLES)
def test_a_sidecar_is_a_score_file(table, cli):
    sidecar = f"{table}.run.npz"
    accuracy = cli("estimate", sidecar, "--json").json["estimated_accuracy"]
    assert 0 <= accuracy["low"] <= accuracy["value"] <= accuracy["high"] <= 1
    with np.load(sidecar) as stored:
        np.save("labels.npy", stored["logits"].argmax(axis=1))
    assert cli("evaluate", sidecar, "--labels", "labels.npy", "--json").json["accuracy"] == 1


@pytest.mark.parametrize("name", ["answered", "refitted"])
def test_a_review_keeps_its_answers_skips_and_audit(name, expected):
    then = expected["reviews"][name]
    for _ in range(2):
        review = Review(f"{name}.csv")
        assert review.answers == then["answers"] | dict.fromkeys(then["skipped"])
        assert list(review.classes) == then["classes"]
        assert not set(review.next(30, audit=True)) & set(review.answers)
        audited = [made for made in review.store.log.answers.predictions.values() if made]
        assert len(audited) == then["audited"]
        assert all(made.chance for made in audited)


@pytest.mark.parametrize("name", ["answered", "refitted"])
def test_a_review_refits_with_its_examples_and_answers(name, expected):
    answers = expected["reviews"][name]["answers"]
    Review(f"{name}.csv").refit()
    labels = column(f"{name}-review/predictions.csv", "label")
    assert len(labels) == 30
    assert {path: labels[path] for path in answers} == answers
    assert len(column(f"{name}-review/examples.csv", "label")) == 12 + len(answers)
