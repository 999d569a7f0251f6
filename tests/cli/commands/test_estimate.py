import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from surefoot import Scores, calibrate, estimate

CLASSES = np.array(["cat", "dog", "=1+1"])


def draw(seed, signal=1.0, rows=600):
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=rows)
    noise = random.standard_normal((rows, 3)) + np.array([2 * (1 - signal), 0, 0])
    return 2.5 * (2.5 * signal * np.eye(3)[labels] + noise), labels


def write_csv(path, rows, **dialect):
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, (name, signal) in enumerate({"ref": 1, "good": 1, "fair": 0.6, "poor": 0.3}.items()):
        logits, labels = draw(seed, signal)
        np.savez(name, logits=logits, labels=labels, classes=CLASSES)
    logits = np.concatenate([draw(1)[0], draw(3, 0.3)[0]])
    labels = np.concatenate([draw(1)[1], draw(3, 0.3)[1]])
    lines = [
        {"id": f"n{i}", "day": 9 + i // 600, "label": CLASSES[labels[i]]}
        | {f"logit_{name}": value for name, value in zip(CLASSES, row, strict=True)}
        for i, row in enumerate(logits)
    ]
    write_csv("log.csv", lines)


@pytest.fixture
def run(cli):
    return lambda line: cli("estimate", *line.split())


def test_json_holds_what_the_library_gives(run):
    (logits, _), (known, labels) = draw(3, 0.3), draw(0)
    expected = estimate.accuracy(Scores.from_logits(logits), Scores.from_logits(known), labels)
    result = run("poor.npz --reference ref.npz --json").json
    assert result["estimated_accuracy"] == pytest.approx(expected.bounds())
    assert result["evidence"]["grew"][0]["name"] == "cat"
    text = run("poor.npz --reference ref.npz").out
    assert str(expected) in text
    assert "Grew: cat" in text


def test_target_labels_are_never_read(run):
    logits, _ = draw(1)
    np.savez("bare", logits=logits, classes=CLASSES)
    np.savez("junk", logits=logits, classes=CLASSES, labels=["fox"] * 3)
    results = [
        run(f"{name}.npz --reference ref.npz --json").json for name in ("good", "bare", "junk")
    ]
    assert len({tuple(result["estimated_accuracy"].values()) for result in results}) == 1


def test_groups_are_estimated_alone_and_can_fail(run):
    outcome = run("log.csv --reference ref.npz --by day --fail-below 0.7 --json")
    assert [group["name"] for group in outcome.json["groups"]] == ["9", "10"]
    alone = run("poor.npz --reference ref.npz --json").json["estimated_accuracy"]
    assert outcome.json["groups"][1]["estimated_accuracy"] == pytest.approx(alone)
    assert (outcome.code, outcome.json["threshold"]["failed"][-1]) == (1, "log.csv: 10")
    assert "log.csv: 9" not in outcome.json["threshold"]["failed"]


@pytest.mark.parametrize("bound", ["value", "low", "high"])
def test_fail_below_tests_the_chosen_number(run, bound):
    number = run("fair.npz --json").json["estimated_accuracy"][bound]
    for step, code in ((-0.001, 0), (0.001, 1)):
        assert run(f"fair.npz --fail-below {number + step} --fail-on {bound}").code == code


@pytest.mark.parametrize("figure", ["recall", "f1"])
def test_a_rare_class_that_died_fails_its_gate_and_one_that_grew_rarer_passes(run, figure):
    def save(name, rare, offset=0.0, seed=0):
        random = np.random.default_rng(seed)
        labels = random.choice(3, 5000, p=[0.5 - rare / 2, 0.5 - rare / 2, rare])
        logits = 4 * (4 * np.eye(3)[labels] + random.standard_normal((5000, 3)))
        np.savez(
            name, logits=logits - [0, 0, offset], labels=labels, classes=["ok", "dent", "Crack"]
        )

    save("usual", 0.03)
    save("dead", 0.03, offset=40, seed=1)
    save("rarer", 0.006, seed=2)
    gate = "--reference usual.npz --fail-below 0.6"
    overall = run(f"dead.npz {gate}")
    assert (overall.code, "Never predicted" in overall.out) == (0, True)
    dead = run(f"dead.npz {gate} --metric {figure}:crack")
    assert dead.code == 1
    assert dead.out.startswith("Failed")
    assert "never predicted" in dead.out
    assert run(f"rarer.npz {gate} --metric {figure}:crack").code == 0


def test_times_go_by_period_and_arrived_labels_never_touch_the_estimate(run):
    with Path("log.csv").open() as log:
        lines = list(csv.DictReader(log))
    for i, line in enumerate(lines):
        line["day"] = str(np.datetime64("2025-03-03T00:00") + 14 * 24 * 60 * i // len(lines))
    write_csv("bare.csv", [{k: v for k, v in line.items() if k != "label"} for line in lines])
    write_csv(
        "some.csv", [line | {"label": line["label"] * (i < 300)} for i, line in enumerate(lines)]
    )
    write_csv("late.csv", [{"id": line["id"], "label": line["label"]} for line in lines[299::-1]])
    how = "--reference ref.npz --by day --every week --json"
    bare, some, late = (
        run(f"{start} {how}").json["groups"]
        for start in ("bare.csv", "some.csv", "bare.csv --measured late.csv")
    )
    assert [(g["name"], g["rows"]) for g in some] == [("2025-W10", 600), ("2025-W11", 600)]
    assert [g["estimated_accuracy"] for g in some] == [g["estimated_accuracy"] for g in bare]
    logits, labels = draw(1)
    assert some[0]["measured"]["value"] == np.mean((logits.argmax(1) == labels)[:300])
    assert (some[0]["measured"]["rows"], some[1]["measured"], late) == (300, None, some)
    assert len(run("bare.csv --reference ref.npz --by day --json").json["groups"]) == 14


def test_the_reference_may_order_its_classes_differently(run):
    logits, labels = draw(0)
    np.savez(
        "turned", logits=logits[:, [2, 0, 1]], labels=CLASSES[labels], classes=CLASSES[[2, 0, 1]]
    )
    usual, turned = (
        run(f"log.csv --reference {name}.npz --by day --metric recall:dog --json").json
        for name in ("ref", "turned")
    )
    assert turned["measured"] == usual["measured"]
    assert turned["estimated_metric"]["value"] == pytest.approx(
        usual["estimated_metric"]["value"], abs=1e-3
    )


def test_a_run_has_one_estimate(cli, fitted, tmp_path):
    run = replace(fitted[1], target_accuracy=0.9).with_estimate(
        estimate.Estimate(0.4, 0.2, 0.7, estimate.Evidence(cause="unchecked", reason="Label some."))
    )
    run.save(tmp_path / "p.csv")
    for name in ("p.csv", "p.csv.run.npz"):
        result = cli("estimate", name, "--json").json
        assert result["estimated_accuracy"] == run.estimated_accuracy.bounds()
        assert [c["recall"] for c in result["classes"]] == pytest.approx(
            [c.recall for c in run.classes]
        )
        assert result["to_check"][0]["rows"] == run.check.sum()
    assert cli("estimate", "p.csv").out.startswith("Label some.")


@pytest.mark.parametrize("method", ["auto", "nuclear-norm"])
def test_several_files_are_ranked(run, method):
    result = run(f"fair.npz poor.npz good.npz --reference ref.npz --method {method} --json").json
    assert [entry["name"] for entry in result["ranking"]] == ["good.npz", "fair.npz", "poor.npz"]
    assert result["name"] == "poor.npz"


def test_a_ranking_score_is_no_accuracy_until_it_is_mapped(run):
    assert run("fair.npz --method nuclear-norm --json").json["estimated_accuracy"] is None
    text = run("fair.npz --method nuclear-norm").out
    assert "not an accuracy" in text
    assert "%" not in text
    shifted = "--shifted ref.npz --shifted good.npz --shifted poor.npz"
    mapped = run(f"fair.npz --method nuclear-norm {shifted} --json").json["estimated_accuracy"]
    logits, labels = draw(2, 0.6)
    assert mapped["value"] == pytest.approx(np.mean(logits.argmax(1) == labels), abs=0.06)


def test_the_prior_reaches_the_method(run):
    even, uneven = (
        run(f"good.npz --method cot --prior {prior} --json").json["estimated_accuracy"]["value"]
        for prior in ("uniform", "cat=0.9")
    )
    assert uneven < 0.5 < 0.85 < even


def test_a_saved_calibrator_as_the_reference(run):
    logits, labels = draw(0)
    calibrator = calibrate.Temperature().fit(Scores.from_logits(3 * logits, CLASSES), labels)
    calibrator.save("saved")
    expected = estimate.accuracy(
        calibrator.transform(Scores.from_logits(draw(1)[0])), calibrated=True
    )
    result = run("good.npz --reference saved --json").json
    assert result["estimated_accuracy"] == pytest.approx(expected.bounds())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("good.npz --fail-below 90", "Give a fraction"),
        ("good.npz --fail-below nan", "Give a fraction"),
        ("good.npz --fail-on low", "needs --fail-below"),
        ("good.npz --method mano --fail-below 0.5", "no accuracy"),
        ("good.npz --method atc", "needs a labelled reference"),
        ("good.npz --labels ref.npz", "those of --reference"),
        ("good.npz --by day", "no column 'day'"),
        ("good.npz --every day", "needs --by"),
        ("log.csv --by id --every day", "needs times"),
        ("good.npz --metric recall", "recall:CLASS"),
        ("good.npz --metric recall:fox", "names 'fox'"),
        ("good.npz --prior fox=0.5", "names 'fox'"),
        ("good.npz fair.npz --draw-audit a.csv", "one whole file"),
        ("good.npz --draw-audit log.csv", "may hold labels"),
    ],
)
def test_bad_options(run, line, message):
    outcome = run(line)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


class TestAudit:
    @pytest.fixture
    def sheet(self, run):
        """The drawn sheet's lines, with the true labels filled in."""
        assert run("log.csv --reference ref.npz --draw-audit drawn.csv").code == 0
        with Path("drawn.csv").open() as drawn, Path("log.csv").open() as log:
            lines, truth = list(csv.DictReader(drawn)), list(csv.DictReader(log))
        assert {line["label"] for line in lines} == {""}
        assert all(line["id"] == f"n{line['row']}" for line in lines)
        return [line | {"label": truth[int(line["row"])]["label"]} for line in lines]

    @pytest.fixture
    def audit(self, run):
        def combine(lines, **dialect):
            write_csv("filled.csv", lines, **dialect)
            return run("log.csv --reference ref.npz --audit filled.csv --json")

        return combine

    def test_gives_the_librarys_result_however_the_sheet_was_saved(self, sheet, audit):
        result = audit(sheet).json
        logits, labels = map(np.concatenate, zip(draw(1), draw(3, 0.3), strict=True))
        scores, auto = (
            Scores.from_logits(logits),
            estimate.Auto().fit(Scores.from_logits(draw(0)[0]), draw(0)[1]),
        )
        drawn = estimate.Audit.draw(scores, chances=auto.chances(scores))
        expected = drawn.estimate((scores.predictions == labels)[drawn.rows])
        assert result["estimated_accuracy"] == pytest.approx(expected.bounds())
        assert (result["audit"]["labels"], result["audit"]["uniform"]) == (100, False)
        for same in (
            audit(sorted(sheet, key=lambda line: line["label"]), delimiter=";"),
            audit([line | {"label": f" {line['label'].upper()}"} for line in sheet]),
            audit([{"id": line["id"], "Label": line["label"]} for line in sheet[::-1]]),
        ):
            assert same.json["estimated_accuracy"] == pytest.approx(result["estimated_accuracy"])

    def test_a_sheet_filled_in_part(self, sheet, audit):
        blank = [line | {"label": ""} for line in sheet]
        top = audit(sheet[:40] + blank[40:]).json
        assert top == audit(sheet[:40]).json
        assert (top["audit"]["labels"], top["audit"]["passed_over"]) == (40, 0)
        gap = audit(sheet[:10] + blank[10:15] + sheet[15:40]).json
        assert gap["audit"]["passed_over"] == 5
        assert gap["estimated_accuracy"]["low"] < top["estimated_accuracy"]["low"]
        assert "order 11 is missing" in audit(sheet[:10] + sheet[15:40]).err

    def test_sees_a_change_in_what_the_labels_mean(self, sheet, audit):
        result = audit([line | {"label": "Other"} for line in sheet]).json
        assert result["estimated_accuracy"]["high"] < 0.1
        assert result["audit"]["without_labels"]["value"] > 0.5

    def test_rows_drawn_by_other_means(self, audit):
        labels = np.concatenate([draw(1)[1], draw(3, 0.3)[1]])
        result = audit([{"row": i, "label": labels[i]} for i in range(0, 1200, 12)]).json
        assert result["audit"]["uniform"]

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"label": "fox"}, "'fox'"),
            ({"label": ""}, "no labels yet"),
            ({"predicted": "dog"}, "not those of log.csv"),
            ({"weight": "0"}, "have been changed"),
        ],
    )
    def test_a_bad_sheet(self, sheet, audit, change, message):
        outcome = audit([line | change for line in sheet])
        assert outcome.code == 2
        assert message in outcome.err
