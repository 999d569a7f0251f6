"""Images that the user labelled, and the one estimate of a run."""

import csv
import shutil

import numpy as np
import pytest

from surefoot import Classifier, InputError
from surefoot.classifier import assessment, scoring
from surefoot.classifier.examples import shown_path
from surefoot.classifier.labelled import counted_as_right
from surefoot.estimate import Estimate
from surefoot.io.runs import read_run

pytestmark = pytest.mark.usefixtures("offline")


@pytest.fixture
def classifier(tiny_siglip):
    return Classifier(model=tiny_siglip)


@pytest.fixture
def odd_one(colours):
    """A red image of the folder, a copy of which is an example of blue."""
    shutil.copy(colours / "test/red/0.png", colours / "train/blue/another name.png")
    return "red/0.png"


def row_of(columns, path):
    return {name: cells[list(columns["path"]).index(path)] for name, cells in columns.items()}


@pytest.mark.parametrize("method", ["auto", "zero-shot"])
def test_a_labelled_image_keeps_its_label(tiny_siglip, colours, odd_one, tmp_path, method):
    classifier, early = Classifier(model=tiny_siglip, method=method), []
    first = classifier.classify(colours / "test", colours / "train", target_accuracy=1)
    classifier.save(tmp_path / "model")
    loaded = Classifier.load(tmp_path / "model").with_classes("red,green,blue")
    later = loaded.predict(colours / "test", target_accuracy=1, on_rows=early.append)
    settled = {"path": odd_one, "label": "blue", "confidence": 1}
    assert row_of(early[0], odd_one) == settled
    for predictions in first, later:
        row = row_of(predictions.columns(), odd_one)
        assert row.items() >= (settled | {"reviewed": True, "label_next": None}).items()
        assert not row["unknown"]
        assert not row["check"]
        assert row["runner_up"] != "blue"
        assert predictions.labelled.sum() == 1


def test_a_label_of_a_dropped_class_is_not_kept(classifier, colours, odd_one):
    narrower = classifier.fit(colours / "train").with_classes("red,green")
    assert not narrower.predict(colours / "test").labelled.any()


def test_a_folder_that_is_wholly_labelled_is_wholly_right(classifier, colours):
    predictions = classifier.classify(colours / "train", colours / "train")
    assert predictions.estimated_accuracy.bounds() == {"value": 1, "low": 1, "high": 1}
    assert not len(predictions.label_next)
    assert {(c.estimated_count, c.precision, c.recall) for c in predictions.classes} == {(4, 1, 1)}


def test_known_labels_are_kept_and_count_as_right(classifier, colours):
    classifier.fit(classes="red,green,blue")
    paths = classifier.predict(colours / "test").paths
    known = {path: path.split("/")[0] for path in paths[:20]}
    whole = classifier.predict(colours / "test", known=known)
    rest = classifier.predict([colours / "test" / path for path in paths[20:]])
    assert whole.labels == [*known.values(), *rest.labels]
    for name, bound in rest.estimated_accuracy.bounds().items():
        assert whole.estimated_accuracy.bounds()[name] == pytest.approx((20 + 10 * bound) / 30)
    for bad, cause in [({"x.png": "red"}, "not among"), ({paths[0]: "teal"}, "not one of")]:
        with pytest.raises(InputError, match=cause):
            classifier.predict(colours / "test", known=bad)


def test_a_runs_own_answers_do_not_vouch_for_themselves(classifier, colours, tmp_path):
    table = classifier.classify(colours / "test", classes="red,green,blue").save(tmp_path / "a.csv")
    rows = list(csv.reader(table.read_text("utf-8-sig").splitlines()))
    rows[1][1] = "green" if rows[1][1] == "red" else "red"
    table.write_text("\n".join(map(",".join, rows)))
    again = classifier.classify(colours / "test", table)
    assert np.flatnonzero(again.labelled).tolist() == [0]
    assert again.estimated_accuracy.unchecked
    assert again.estimated_accuracy.low < 0.1


def test_counting_as_right_moves_every_bound():
    estimate = counted_as_right(Estimate(0.6, 0.4, 0.8), np.arange(4) < 1)
    assert list(estimate.bounds().values()) == pytest.approx([0.7, 0.55, 0.85])


def test_chance_in_the_interval_is_that_of_all_rows():
    by_chance = assessment.extrapolated(Estimate.of_proportion(0.8, 1000), 1000, 50_000, 0.01)
    assert by_chance.bounds() == pytest.approx(Estimate.of_proportion(0.81, 50_000).bounds())
    doubtful = assessment.extrapolated(Estimate(0.6, 0.3, 0.8), 1000, 50_000, 0)
    assert (doubtful.low, doubtful.high) == pytest.approx((0.3, 0.8), abs=0.003)


def test_a_sampled_estimate_lies_near_the_whole_one(classifier, colours, monkeypatch):
    whole = classifier.classify(colours / "test", colours / "train").estimated_accuracy
    monkeypatch.setattr(scoring, "SAMPLE", 20)
    assert classifier.predict(colours / "test").estimated_accuracy.value == pytest.approx(
        whole.value, abs=0.05
    )


def test_one_estimate_is_printed_stored_and_reported(
    cli, colours, tiny_siglip, odd_one, monkeypatch
):
    monkeypatch.chdir(colours)
    options = ["--examples", "train", "--model", tiny_siglip]
    bounds = cli("classify", "test", *options, "--json").json["estimated_accuracy"]
    assert read_run("predictions.csv").accuracy.bounds() == bounds
    printed = cli("classify", "test", *options, "--report", "report.html").out
    assert str(Estimate(**bounds)) in printed
    assert "train/blue/another name.png: labelled blue, looks like red" in printed
    assert str(colours) not in printed + (colours / "report.html").read_text("utf-8")
    cli("fit", *options, "--unlabelled", "test", "-o", "model")
    assert cli("predict", "model", "test", "--json").json["estimated_accuracy"] == pytest.approx(
        bounds
    )


@pytest.mark.parametrize(
    ("here", "file", "shown"),
    [
        ("home/ann/work", "home/ann/work/a/1.png", "a/1.png"),
        ("home/ann/work", "home/ann/photos/1.png", "../photos/1.png"),
        ("home", "home/ann/photos/1.png", "~/photos/1.png"),
        ("disk", "home/ann/1.png", "~/1.png"),
        ("disk", "disk/a/1.png", "a/1.png"),
    ],
)
def test_a_shown_path_leads_to_the_file_without_the_home(tmp_path, monkeypatch, here, file, shown):
    (tmp_path / here).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / here)
    monkeypatch.setenv("HOME", str(tmp_path / "home/ann"))
    assert shown_path(str(tmp_path / file)) == shown
