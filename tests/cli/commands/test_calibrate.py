import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_scores import overconfident

from surefoot import Scores, calibrate
from surefoot.io.scores.files import read_scores
from surefoot.io.tables.files import read_text_columns

NAMES = ["cat", "=dog", "fox"]
P, Y = overconfident(150, 3)
SCORES = Scores.from_probabilities(P, NAMES)
EXPECTED = calibrate.Temperature().fit(SCORES, Y).transform(SCORES).probabilities
IDS = [f"{row:04}" for row in range(150)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("known.npz", logits=np.log(P), labels=Y, classes=NAMES, near=P[:, 0])
    np.savez("new.npz", logits=np.log(P), classes=NAMES, id=IDS, near=P[:, 0])
    scores = {f"logit_{NAMES[k]}": np.log(P[:, k]) for k in (2, 0, 1)}
    table = pd.DataFrame({"id": IDS, **scores, "day": pd.Timestamp("2024-03-01"), "note": None})
    table.to_csv("new.csv", index=False)
    table.to_parquet("new.parquet")


@pytest.fixture
def run(cli):
    return lambda words: cli("calibrate", "--reference", "known.npz", *words.split(), "--json")


@pytest.mark.parametrize("source", ["npz", "csv", "parquet"])
@pytest.mark.parametrize("target", ["npz", "csv", "parquet", "jsonl"])
def test_classes_are_matched_by_name_and_ids_pass_through(run, source, target):
    assert run(f"new.{source} -o out.{target}").json["method"] == "temperature"
    written = read_scores(f"out.{target}")
    assert written.column("id") == IDS
    np.testing.assert_allclose(written.scores.aligned_to(SCORES).probabilities, EXPECTED)


def test_other_columns_keep_their_place_text_and_type(run):
    run("new.csv -o out.csv")
    before, after = read_text_columns("new.csv"), read_text_columns("out.csv")
    assert list(after) == ["id", "prob_fox", "prob_cat", "prob_=dog", "day", "note"]
    assert all(after[name] == before[name] for name in ("id", "day", "note"))
    run("new.parquet -o out.parquet")
    assert pd.read_parquet("out.parquet")["day"].equals(pd.read_parquet("new.parquet")["day"])


def test_an_npy_file_holds_only_scores_and_says_so(run):
    assert "id" in run("new.npz -o out.npy").json["not_written"]
    np.testing.assert_allclose(np.load("out.npy"), EXPECTED)


def test_one_column_stays_one_column(cli):
    np.save("one.npy", P[:, 0])
    np.save("y.npy", Y == 0)
    words = "one.npy --reference one.npy --labels y.npy --kind probabilities -o out.npy"
    assert "Wrote probabilities for 150 rows" in cli("calibrate", *words.split()).out
    assert np.load("out.npy").shape == (150,)


@pytest.mark.parametrize("method", calibrate.CALIBRATORS)
def test_a_saved_calibrator_gives_the_same_file(run, cli, method):
    more = " --proximity-column near" if method == "density-ratio" else ""
    first = run(f"new.npz --method {method} --save saved -o first.npy{more}").json
    second = cli("calibrate", *f"new.npz --reference saved -o second.npy --json{more}".split()).json
    assert (first["method"], first["prior"]) == (second["method"], second["prior"])
    np.testing.assert_array_equal(np.load("first.npy"), np.load("second.npy"))


def test_conformal_sets_are_written_by_name(run):
    run("new.csv -o out.csv --coverage 0.9")
    sets = map(json.loads, read_text_columns("out.csv")["set"])
    hits = [NAMES[label] in members for label, members in zip(Y, sets, strict=True)]
    assert np.mean(hits) == pytest.approx(0.9, abs=0.01)
    outcome = run("new.npz -o out.npz --coverage 0.999")
    assert (outcome.json["mean_set_size"], outcome.json["rows_needed"]) == (3, 999)
    assert "needs 999 labelled rows" in outcome.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("new.csv", "Give -o"),
        ("new.csv -o new.csv", "also reads it"),
        ("new.csv -o out.txt", "end its name"),
        ("new.csv -o out.csv --method magic", "Choose from"),
        ("new.csv -o out.csv --prior uniform", "--method prior-shift"),
        ("new.csv -o out.npy --coverage 0.9", "to hold the sets"),
        ("new.csv -o out.csv --score-columns logit_cat,logit_fox", "no array named"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(run, words, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run(words)
    assert outcome.code == 2
    assert message in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
