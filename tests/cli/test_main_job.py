import csv
import json

import pytest

from surefoot.io.images.examples import read_examples

pytestmark = pytest.mark.usefixtures("offline")


@pytest.fixture
def classify(cli, colours, tiny_siglip, monkeypatch):
    monkeypatch.chdir(colours)
    return lambda *more: cli(
        "classify", "test", "--examples", "train", "--model", tiny_siglip, *more
    )


def rows(path):
    with path.open(encoding="utf-8") as table:
        return list(csv.DictReader(table))


def test_classify_writes_the_table_and_one_json_object(classify, colours):
    record = classify("--json", "--target-accuracy", 0.9).json
    table = rows(colours / "predictions.csv")
    assert set(record["estimated_accuracy"]) == {"value", "low", "high"}
    assert 0 < record["nuclear_norm"] <= 1
    assert list(table[0])[:3] == ["path", "label", "confidence"]
    assert {"runner_up", "unknown", "check"} < set(table[0])
    assert [row["label"] for row in table] == [row["path"].split("/")[0] for row in table]
    assert all(row["runner_up"] != row["label"] for row in table)
    assert next(r["path"] for r in table if r["label_next"] == "1") == record["label_next"][0]


def test_the_summary_gives_the_estimate_and_the_skipped_files(classify, colours):
    (colours / "test/bad.jpg").touch()
    outcome = classify()
    assert outcome.code == 0
    assert "Estimated accuracy: " in outcome.out
    assert "bad.jpg: the file is empty" in outcome.out


def test_fit_then_predict_gives_the_table_of_classify(classify, cli, colours, tiny_siglip):
    classify()
    fit = ["--examples", "train", "--unlabelled", "test", "--model", tiny_siglip, "-o", "model"]
    assert cli("fit", *fit, "--json").json["fit"]["examples"] == {"blue": 4, "green": 4, "red": 4}
    assert cli("predict", "model", "test", "-o", "again.csv").code == 0
    assert rows(colours / "again.csv") == rows(colours / "predictions.csv")
    record = cli("predict", "model", "test", "--add-classes", "teal", "--json").json
    assert [c["name"] for c in record["classes"]] == ["blue", "green", "red", "teal"]


def test_hostile_names_stay_text_and_read_back(classify, colours):
    (colours / "train/red").rename(colours / "train/=1+1")
    (colours / "train/blue").rename(colours / "train/<b>x")
    (colours / "test/red/0.png").rename(colours / "test/=A1.png")
    classify("-o", "test/out.csv")
    classify("-o", "out.jsonl")
    first = rows(colours / "test/out.csv")[0]
    assert (first["path"], first["label"]) == ("'=A1.png", "'=1+1")
    examples = read_examples(colours / "test/out.csv")
    assert examples.classes == ("<b>x", "=1+1", "green")
    assert examples.paths[0] == str(colours / "test/=A1.png")
    assert json.loads((colours / "out.jsonl").read_text().splitlines()[0])["label"] == "=1+1"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--template", "a photo"], "has no {}"),
        (["--method", "magic"], "Unknown method 'magic'"),
        (["--model", "./nowhere"], "not a checkpoint folder"),
        (["--examples", "nowhere"], "do not exist"),
        (["--precision", "int4"], "Unknown precision"),
        (["--target-accuracy", "95"], "Give a fraction"),
        (["--prior", "mauve=1"], "mauve"),
        (["-o", "out.xls"], "end its name"),
        (["--examples", "labels.csv", "-o", "labels.csv"], "also reads it"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(classify, colours, options, cause):
    (colours / "labels.csv").write_text("path,label\n")
    outcome = classify(*options)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err


def test_the_demo_prints_the_truth_beside_the_estimate(cli, tiny_siglip, tmp_path):
    record = cli("demo", "--model", tiny_siglip, "--keep", tmp_path / "demo", "--json").json
    assert record["images"] == len(rows(tmp_path / "demo/predictions.csv")) == 300
    assert 0.15 < record["true_accuracy"] <= 1
    assert "in use" in cli("demo", "--model", tiny_siglip, "--keep", tmp_path / "demo").err


def test_examples_twice_and_a_file_of_names_are_all_used(classify, colours):
    (colours / "more.csv").write_text("path,label\ntest/red/0.png,red\n")
    (colours / "names.txt").write_text("teal\nsky blue\n")
    record = classify("--examples", "more.csv", "--classes", "names.txt", "--json").json
    assert record["fit"]["examples"] == {"blue": 4, "green": 4, "red": 5, "teal": 0, "sky blue": 0}
    assert record["reviewed"] == 1


def test_unread_videos_are_counted(classify, colours):
    for index in range(25):
        (colours / f"test/{index:02}.mp4").touch()
    assert "25 files, such as 00.mp4: a video" in classify().out


def test_another_tools_file_is_refused_before_the_work(classify, colours):
    (colours / "out.csv").write_text("mine\n")
    outcome = classify("-o", "out.csv", "--model", "./nowhere")
    assert "out.csv exists" in outcome.err
    assert (colours / "out.csv").read_text() == "mine\n"


def test_an_unchecked_estimate_says_so_first(cli, colours, tiny_siglip, monkeypatch):
    monkeypatch.chdir(colours)
    command = ["classify", "test", "--classes", "red,green,blue", "--model", tiny_siglip]
    evidence, printed = cli(*command, "--json").json["evidence"], cli(*command).out
    assert (evidence["cause"], evidence["reason"]) == ("unchecked", printed.splitlines()[0])
    assert "uclear" not in printed
