import os
import shutil
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from surefoot import InputError, Scores
from surefoot.io.images.examples import read_examples
from surefoot.io.store.runs import Run, read_run
from surefoot.io.tables.files import read_text_columns, write_table
from surefoot.review import Review
from surefoot.review.order import Order


@pytest.fixture
def review(table):
    with closing(Review(table)) as review:
        yield review


def upcoming(review, **how):
    return [item["name"] for item in review.state(**how)["queue"]]


def refitted(review):
    review.start_refit()
    while (status := review.state()["refit"])["running"]:
        time.sleep(0.02)
    return status


def test_the_runs_suggestions_come_first(review, fitted):
    suggested = [fitted[1].paths[row] for row in fitted[1].label_next]
    assert upcoming(review)[: len(suggested)] == suggested


def test_answers_are_examples_at_once(review, fitted):
    names, labels = upcoming(review)[:3], ["=1+1", "001", 'a "b", c']
    for name, label in zip(names, labels, strict=True):
        review.answer(name, label)
    examples = read_examples(review.labels.path)
    assert examples.labels == labels
    assert all(map(os.path.samefile, examples.paths, [fitted[1].root / name for name in names]))


def test_undo_walks_back_through_answers_and_skips(review):
    start = upcoming(review)
    review.answer(start[0], "fox")
    review.answer(start[1], None)
    assert upcoming(review)[0] == start[2]
    assert [review.undo() for _ in range(3)] == [start[1], start[0], None]
    assert upcoming(review) == start
    assert "fox" not in review.state()["classes"]


@pytest.mark.parametrize("label", ["", "  ", "Red_Fox", "x" * 101])
def test_a_name_that_a_refit_would_refuse_is_refused_now(review, label):
    first, second = upcoming(review)[:2]
    review.answer(first, "red fox")
    with pytest.raises(InputError):
        review.answer(second, label)
    assert review.state()["labelled"] == 1


def test_edits_to_the_file_are_kept(review):
    first, second = upcoming(review)[:2]
    review.answer(first, "fox")
    path = read_text_columns(review.labels.path)["path"][0]
    edited = {"Label": ["hare", "owl"], "Path": [path, "other.jpg"], "note": ["ears", "old run"]}
    write_table(edited, review.labels.path)
    review.answer(second, "fox")
    saved = read_text_columns(review.labels.path)
    assert (saved["label"], saved["note"]) == (["hare", "owl", "fox"], ["ears", "old run", ""])
    assert review.state()["classes"][3:] == ("hare", "fox")


def test_an_answer_that_cannot_be_written_is_not_counted(review, monkeypatch):
    first, second = upcoming(review)[:2]
    review.answer(first, "fox")

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full)
        review.answer(second, "fox")
    assert upcoming(review)[0] == second
    assert read_examples(review.labels.path).labels == ["fox"]


def test_one_review_at_a_time(review, table):
    with pytest.raises(InputError, match="Another review"):
        Review(table)


def test_answers_follow_a_project_that_moves_and_then_its_images(fitted, tmp_path):
    old = shutil.copytree(fitted[1].root.parent, tmp_path / "old")
    known = {"path": [str(old / "examples" / "0.png")], "label": ["=1+1"], "group": [0]}
    copied = replace(fitted[1], root=old / "images", origin={"examples": known})
    copied.save(old / "predictions.csv")
    with closing(Review(old / "predictions.csv")) as review:
        review.answer(upcoming(review)[0], "fox")

    table = old.rename(tmp_path / "new") / "predictions.csv"
    assert read_run(table).settings["examples"]["path"] == [str(tmp_path / "new/examples/0.png")]
    with closing(Review(table)) as review:
        assert review.state()["labelled"] == 1

    moved = table.with_name("images").rename(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="--images"):
        Review(table)
    with closing(Review(table, moved)) as review:
        assert review.state()["labelled"] == 1
        assert Path(read_examples(review.labels.path).paths[0]).exists()


def test_a_refit_learns_a_new_class_and_leaves_the_run_alone(review, table, fitted, truth):
    before = table.read_bytes()
    answers = {name: truth(name) for name in upcoming(review)[:4]}
    answers[upcoming(review)[4]] = "newt"
    for name, label in answers.items():
        review.answer(name, label)
    assert refitted(review)["message"].startswith("Refitted on 5 answers")

    assert table.read_bytes() == before
    assert len(read_examples(review.folder / "examples.csv").paths) == 6 + 5
    fresh = read_text_columns(review.folder / "predictions.csv")
    assert fresh["path"] == fitted[1].paths
    rows = zip(fresh["path"], fresh["label"], fresh["reviewed"], strict=True)
    assert {path: label for path, label, reviewed in rows if reviewed == "true"} == answers
    assert "newt" in read_run(review.folder / "predictions.csv").scores.classes

    state = review.state()
    review.close()
    with closing(Review(table)) as again:
        assert again.state()["queue"] == state["queue"]
    # A new run under the same name must not be shown with the old refit.
    replace(fitted[1], scores=fitted[1].scores.scaled(2)).save(table)
    with closing(Review(table)) as again:
        assert again.state()["accuracy"]["value"] == fitted[1].estimated_accuracy.value


def test_a_failed_refit_says_why_and_loses_nothing(fitted, tmp_path):
    origin = fitted[1].origin | {"method": "no-such-method"}
    replace(fitted[1], origin=origin).save(tmp_path / "predictions.csv")
    with closing(Review(tmp_path / "predictions.csv")) as review:
        review.answer(upcoming(review)[0], "fox")
        assert "no-such-method" in refitted(review)["message"]
        assert review.state()["labelled"] == 1


def test_an_audit_hides_the_guess_and_ends_at_the_truth(review, fitted, truth):
    item = review.state(audit=True)["queue"][0]
    assert (item["guess"], {choice["chance"] for choice in item["choices"]}) == (None, {""})
    right = []
    while names := upcoming(review, audit=True):
        label = truth(names[0]) if len(right) % 4 else "newt"
        review.answer(names[0], label)
        right.append(label == fitted[1].labels[fitted[1].paths.index(names[0])])
    accuracy = review.state(audit=True)["accuracy"]
    assert len(right) == 36
    assert accuracy["low"] == accuracy["high"] == pytest.approx(np.mean(right))


def test_an_audit_narrows_and_holds_although_hard_images_were_labelled_first(tmp_path):
    held, widths = [], []
    for seed in range(40):
        random = np.random.default_rng(seed)
        labels = random.integers(4, size=2000)
        scores = Scores.from_logits(4 * (random.normal(size=(2000, 4)) + 1.5 * np.eye(4)[labels]))
        too_high = {"value": 0.95, "low": 0.9, "high": 0.99}
        order = Order(Run(tmp_path, list(map(str, range(2000))), scores, {}, [], [], too_high))
        hardest = np.argsort(scores.confidence)[:200].tolist()
        few, many = (
            order.audited({row: str(labels[row]) for row in hardest + order.audit_rows[:size]})[1]
            for size in (25, 200)
        )
        held.append(many.low <= np.mean(labels == scores.predictions) <= many.high)
        widths.append((many.high - many.low) / (few.high - few.low))
    assert np.mean(held) >= 0.8
    assert np.mean(widths) < 0.5
