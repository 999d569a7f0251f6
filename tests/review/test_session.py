import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from browsing import HOSTILE_CLASSES
from PIL import Image

from surefoot import InputError, Scores
from surefoot.io.images.examples import read_examples
from surefoot.io.runs import read_run
from surefoot.io.store import atomic
from surefoot.io.tables.files import read_text_columns, rewrite_table
from surefoot.review import Review
from surefoot.review.questions import Questions


def answer(review, count, truth, **how):
    names = review.next(count, **how)
    for name in names:
        review.answer(name, truth(name))
    return names


def edit(path, change):
    """Change a table's rows as a spreadsheet would."""
    columns = read_text_columns(path)
    rows = change(
        [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    )
    rewrite_table({name: [row.get(name) for row in rows] for name in rows[0]}, path)


def test_suggestions_alternate_with_random_draws(review, fitted):
    queue = review.queue(18)
    drawn = [question for question in queue if question.chance]
    assert [question.chance for question in drawn] == [1 / 31, 1 / 25, 1 / 19]
    assert queue[0].path == fitted[1].paths[fitted[1].label_next[0]]
    assert sorted(review.next(99)) == sorted(fitted[1].paths)


def test_a_rare_class_and_a_strange_image_are_asked_about_early(fitted):
    logits = np.tile([4.0, 0, -9], (1000, 1)) + np.random.default_rng(0).normal(0, 1, (1000, 3))
    logits[700] = [6, -9, 1]  # the likeliest of the third class, though not in doubt
    columns = {"novelty": np.eye(1000)[900], "reviewed": np.arange(1000) < 2}
    logits[:2] = 50 * np.eye(3)[:2]
    run = replace(
        fitted[1].run(),
        paths=list(map(str, range(1000))),
        scores=Scores.from_logits(logits),
        columns=columns,
    )
    queue = Questions(run, np.arange(1000.0)).queue(["0", "1"], 0, 12, audit=False)
    assert {"700", "900"} <= {question.path for question in queue}


def test_every_open_image_is_as_likely_to_be_drawn(review, fitted):
    run, done = review.source.run, fitted[1].paths[:30]
    firsts = [
        Questions(run, np.random.default_rng(seed).random(36)).queue(done, 0, 1, audit=True)[0]
        for seed in range(600)
    ]
    names, counts = np.unique([question.path for question in firsts], return_counts=True)
    assert (set(names), {q.chance for q in firsts}) == (set(fitted[1].paths[30:]), {1 / 6})
    assert np.abs(counts - 100).max() < 30


def test_a_burst_is_one_question_about_its_key_frame(fitted, tmp_path):
    rows = np.arange(36)
    times = np.full(36, np.datetime64("NaT", "s"))
    frames = {"camera": np.full(36, "a"), "burst": rows // 4, "capture_time": times}
    replace(fitted[1], frames=frames | {"key_frame": rows % 4 == 2}).save(tmp_path / "cards.csv")
    review, keys = Review(tmp_path / "cards.csv"), fitted[1].paths[2::4]
    assert sorted(review.next(36)) == sorted(keys)
    assert review.queue(1, audit=True)[0].chance == 4 / 36
    review.answer(fitted[1].paths[0], HOSTILE_CLASSES[0])
    assert sorted(review.next(36)) == sorted(keys[1:])


def test_answers_are_examples_at_once(review, fitted):
    names, labels = review.next(3), ["=1+1", "001", 'a "b", c']
    for name, label in zip(names, labels, strict=True):
        review.answer(name, label)
    examples = read_examples(review.folder / "labels.csv")
    assert examples.labels == labels
    assert all(map(os.path.samefile, examples.paths, [fitted[1].root / name for name in names]))


def test_undo_names_the_last_action_after_a_restart_and_a_sort(review, table):
    first, second, third = review.next(3)
    review.answer(first, "fox")
    review.answer(second, "hare")
    review.answer(third, None)
    edit(review.folder / "labels.csv", lambda rows: rows[::-1])
    again = Review(table)
    assert again.undo() == f"the skip of {third}"
    assert review.undo() == f"“hare” for {second}"
    assert (again.answers, again.classes[3:]) == ({first: "fox"}, ("fox",))
    assert [again.undo() is None for _ in range(2)] == [False, True]
    assert again.next(3) == [first, second, third]


def test_an_old_answer_changes_alone(review, truth):
    names = answer(review, 21, truth)
    before = review.answers
    review.answer(names[0], "fox")
    assert review.answers == before | {names[0]: "fox"}
    review.forget(names[1])
    assert names[1] not in review.answers
    review.undo(), review.undo()
    assert review.answers == before


@pytest.mark.parametrize("label", ["", "  ", "x" * 101])
def test_a_name_that_a_refit_would_refuse_is_refused_now(review, label):
    with pytest.raises(InputError, match="class name"):
        review.answer(review.next(1)[0], label)
    assert not review.answers


def test_edits_to_the_table_are_taken_in_and_can_be_undone(review):
    first, second, third, fourth = review.next(4)
    for name in (first, second, third):
        review.answer(name, "five")
    labels = review.folder / "labels.csv"
    paths = read_text_columns(labels)["path"]
    edited = {"Label": ["owl", "hare", "Five "], "Path": ["other.jpg", *paths[1:]]}
    rewrite_table(edited | {"note": ["old run", "ears", ""]}, labels)
    assert review.answers == {second: "hare", third: "five"}
    assert review.undo() == "the edits to the tables (1 changed, 1 removed)"
    review.answer(fourth, "FIVE")
    saved = read_text_columns(labels)
    assert (saved["label"], saved["note"][:2]) == (["owl", *["five"] * 4], ["old run", "ears"])
    assert set(review.refit().scores.classes) == {*HOSTILE_CLASSES, "five"}


def test_an_older_copy_saved_over_the_table_loses_no_answer(review, truth):
    answer(review, 2, truth)
    older = (review.folder / "labels.csv").read_bytes()
    answer(review, 2, truth)
    (review.folder / "labels.csv").write_bytes(older)
    assert len(review.answers) == len(read_examples(review.folder / "labels.csv").paths) == 4


def test_deleting_the_skips_asks_again(review):
    (first,) = review.next(1)
    review.answer(first, None)
    (review.folder / "skipped.csv").unlink()
    assert review.next(1) == [first]


def test_answers_are_saved_while_excel_holds_the_table(review, table, monkeypatch):
    first, second, third = review.next(3)
    review.answer(first, "fox")
    labels, rename = review.folder / "labels.csv", Path.replace

    def held(scratch, target):
        if target.name == "labels.csv":
            raise PermissionError(13, "Access is denied")
        return rename(scratch, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", held)
        patch.setattr(atomic, "RETRY_SECONDS", ())
        review.answer(second, "hare")
        review.answer(third, "owl")
        assert "open in another program" in review.store.notes["unwritten"]
        labels.write_text(labels.read_text().replace("fox", "vixen"))
    assert Review(table).answers == {first: "vixen", second: "hare", third: "owl"}
    assert read_examples(labels).labels == ["vixen", "hare", "owl"]
    assert [file.name for file in review.folder.glob("labels*")] == ["labels.csv"]


def test_a_table_that_cannot_be_read_is_named_and_left_alone(review, table):
    first, second = review.next(2)
    review.answer(first, "fox")
    edit(review.folder / "labels.csv", lambda rows: [*rows, rows[0] | {"label": "hare"}])
    review.answer(second, "owl")
    with pytest.raises(InputError, match=r"labels\.csv has two rows"):
        Review(table)
    edit(review.folder / "labels.csv", lambda rows: rows[1:])
    assert Review(table).answers == {first: "hare", second: "owl"}


def test_an_answer_that_cannot_be_written_is_not_counted(review, table, monkeypatch):
    first, second = review.next(2)
    review.answer(first, "fox")

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full)
        review.answer(second, "fox")
    assert review.answers == Review(table).answers == {first: "fox"}


def test_half_a_line_from_a_killed_review_is_dropped(review, table):
    first, second = review.next(2)
    review.answer(first, "fox")
    with (review.folder / "answers.jsonl").open("a") as log:
        log.write('{"format_version": 1, "act')
    Review(table).answer(second, "hare")
    assert review.answers == {first: "fox", second: "hare"}


@pytest.mark.parametrize("seed", range(3))
def test_any_actions_are_undone_in_turn_and_survive_a_restart(review, table, fitted, seed):
    random, states = np.random.default_rng(seed), []
    for _ in range(12):
        states.append((review.answers, set(review.classes)))
        name, label = random.choice(fitted[1].paths[:4]), random.choice(["a", "b", "c", None])
        if random.random() < 0.2:
            review.rename(review.classes[-1], random.choice(["a", "b"]))
        elif random.random() < 0.2:
            review.forget(name)
        else:
            review.answer(name, label)
    again = Review(table)
    for state in states[::-1]:
        again.undo()
        assert (review.answers, set(review.classes)) == state


def test_a_copied_project_has_its_answers_and_uses_its_own_images(project, truth):
    review = Review(project / "predictions.csv")
    answer(review, 3, truth)
    copy = Review(shutil.copytree(project, project.parent / "a/b/copy") / "predictions.csv")
    assert copy.answers == review.answers
    answer(copy, 1, truth)
    assert (len(copy.answers), len(review.answers)) == (4, 3)
    assert copy.refit().root == project.parent / "a/b/copy/images"


def test_answers_follow_images_that_move_twice(project, truth):
    table = project / "predictions.csv"
    names = answer(Review(table), 2, truth)
    moved = (project / "images").rename(project.parent / "elsewhere")
    for place in (moved, moved.with_name("further")):
        moved = moved.rename(place)
        assert list(Review(table, moved).answers) == names
        assert Path(read_examples(project / "predictions-review/labels.csv").paths[0]).exists()


def test_answers_do_not_pass_to_other_photos_at_their_paths(project, truth, caplog):
    table = project / "predictions.csv"
    first, second = answer(Review(table), 2, truth)
    Image.new("RGB", (30, 30)).save(project / "images" / first)
    review = Review(table)
    assert "Other images now lie at 1 of" in caplog.text
    assert list(review.answers) == [second]
    assert first not in review.next(99)

    folder = Review(project / "images", classes="a,b", folder=project / "cards")
    folder.answer_all({first: "a", second: "b"})
    Image.new("RGB", (31, 31)).save(project / "images" / first)
    for _ in range(2):
        assert Review(project / "images", folder=project / "cards").answers == {second: "b"}
    saved = read_text_columns(project / "cards/labels.csv")
    assert (saved["label"], saved["earlier_label"]) == (["", "b"], ["a", ""])


def test_a_refit_learns_a_new_class_and_leaves_the_run_alone(review, table, fitted, truth):
    before, names = table.read_bytes(), review.next(5)
    answers = {name: truth(name) for name in names[:4]} | {names[4]: "newt"}
    review.answer_all(answers)
    predictions = review.refit()

    assert table.read_bytes() == before
    assert len(read_examples(review.folder / "examples.csv").paths) == 6 + 5
    fresh = read_text_columns(review.folder / "predictions.csv")
    assert fresh["path"] == predictions.paths == fitted[1].paths
    rows = zip(fresh["path"], fresh["label"], fresh["reviewed"], strict=True)
    assert {path: label for path, label, reviewed in rows if reviewed == "true"} == answers
    assert Review(table).queue(20) == review.queue(20)
    # A new run under the same name must not be shown with the old refit.
    replace(fitted[1], scores=fitted[1].scores.scaled(2)).save(table)
    assert Review(table).estimated_accuracy.value == fitted[1].estimated_accuracy.value


def test_the_refits_table_leads_back_to_its_review(review, truth):
    answer(review, 2, truth)
    review.refit()
    again = Review(review.folder / "predictions.csv")
    assert (again.folder, again.answers) == (review.folder, review.answers)


def test_a_folder_with_other_files_is_refused(table):
    with pytest.raises(InputError, match="holds other files"):
        Review(table, folder=table.parent)


def test_a_large_refit_is_not_left_mapped(review, table, monkeypatch):
    review.refit()
    monkeypatch.setattr("surefoot.io.tables.arrays.MAP_FROM_BYTES", 0)

    def is_mapped(array):
        return isinstance(array, np.memmap) or (array.base is not None and is_mapped(array.base))

    assert is_mapped(read_run(review.folder / "predictions.csv").scores.logits)
    assert not is_mapped(Review(table).learner.fit.questions.run.scores.logits)


def test_a_refits_report_and_table_agree(table, truth):
    review = Review(table, target_accuracy=0.99)
    for turn, name in enumerate(review.next(12)):
        review.answer(name, truth(name) if turn % 3 else HOSTILE_CLASSES[0])
    review.refit()
    saved = read_text_columns(review.folder / "predictions.csv")
    text = " ".join(re.sub(r"<[^>]*>", " ", (review.folder / "report.html").read_text()).split())
    assert saved["check"].count("true") > 0
    for column, words in (("check", "Marked to check"), ("unknown", "Like no class")):
        assert f"{words} {saved[column].count('true')} " in text


def test_classes_are_renamed_and_merged_with_their_examples(review, truth):
    answer(review, 6, truth)
    review.refit()
    review.rename(HOSTILE_CLASSES[0], "Red")
    review.rename(HOSTILE_CLASSES[1], "red")
    assert set(review.refit().scores.classes) == {"Red", HOSTILE_CLASSES[2]}
    assert set(read_examples(review.folder / "examples.csv").labels) == set(review.classes)
    with pytest.raises(InputError, match="at least two"):
        review.rename("Red", HOSTILE_CLASSES[2])
    assert review.undo() == "merging “=1+1” into “Red”"
    assert review.next(1)
    assert set(review.learner.fit.questions.run.scores.classes) == {"Red", *HOSTILE_CLASSES[1:]}


def test_the_measured_estimate_is_in_every_result_and_survives(review, table, cli):
    shifted = {str(n): HOSTILE_CLASSES[(n + 1) % 3] for n in range(3)}
    for turn, name in enumerate(review.next(12, audit=True)):
        review.answer(name, HOSTILE_CLASSES[turn % 3] if turn % 4 else shifted[name[0]])
    measured = review.estimated_accuracy
    assert measured.evidence.cause == "measured"
    assert measured.value < review.source.run.accuracy.value - 0.15
    assert Review(table).estimated_accuracy == measured

    refitted = review.refit().estimated_accuracy
    assert refitted.evidence.reason == "Measured on 12 answers, 12 of them drawn at random."
    assert refitted.value < 0.75
    assert refitted == review.estimated_accuracy == Review(table).estimated_accuracy
    assert read_run(review.folder / "predictions.csv").accuracy == refitted
    assert "Measured on 12 answers" in (review.folder / "report.html").read_text()
    told = cli("estimate", review.folder / "predictions.csv.run.npz", "--json").json
    assert told["estimated_accuracy"] == pytest.approx(refitted.bounds())


def test_skips_only_widen_the_interval(review, truth):
    answer(review, 12, truth, audit=True)
    before = review.estimated_accuracy
    answer(review, 5, lambda _: None, audit=True)
    after = review.estimated_accuracy
    assert after.value == pytest.approx(before.value)
    assert after.low < before.low - 0.02
    assert after.high >= before.high


def test_only_questions_measure_and_only_by_their_first_prediction(review, fitted, truth):
    review.answer_all({name: truth(name) for name in fitted[1].paths[:12]})
    assert review.estimated_accuracy == review.source.run.accuracy
    (name,) = review.next(1)
    review.answer(name, "newt")
    review.refit()
    review.undo()
    assert name in review.next(99)
    review.answer(name, "newt")
    assert review.store.log.answers.predictions[name].label != "newt"


def test_a_target_is_reached_only_when_it_is_safe(table, truth):
    review = Review(table, target_accuracy=0.88)
    answer(review, 12, truth, audit=True)
    assert review.standing.reached == {"accuracy": False}
    answer(review, 20, truth, audit=True)
    assert Review(table).standing.reached == {"accuracy": True}
    answer(review, 4, truth, audit=True)
    assert review.estimated_accuracy.bounds() == {"value": 1, "low": 1, "high": 1}


def test_a_recall_is_reached_once_too_few_can_be_left_in_the_background(table, truth):
    with pytest.raises(InputError, match="background"):
        Review(table, target_recall=0.9)
    review = Review(table, target_recall=0.9, background=HOSTILE_CLASSES[0])
    review.refit()
    assert review.standing.reached == {"recall": False}
    while not review.standing.reached["recall"]:
        answer(review, 1, truth, audit=True)
    labels = dict(zip((final := review.refit()).paths, final.labels, strict=True))
    found = [labels[name] != HOSTILE_CLASSES[0] for name in labels if name[0] != "0"]
    assert np.mean(found) >= 0.9


def test_a_bare_folder_needs_only_names_and_remembers_its_options(project, tiny_siglip, truth):
    review = Review(project / "images", model=tiny_siglip, ssl="none")
    with pytest.raises(InputError, match="at least two classes"):
        review.next()
    review.add_classes(HOSTILE_CLASSES)
    answer(review, 9, truth)
    again = Review(project / "images")
    predictions = again.refit()
    assert predictions.labels == [truth(name) for name in predictions.paths]
    assert (
        json.loads((project / "images-review/settings.json").read_text())["options"]["ssl"]
        == "none"
    )
    assert Review(project / "images").learner.published is not None
    Image.new("RGB", (30, 30)).save(project / "images/new.png")
    assert "new.png" in Review(project / "images").next(99)


def test_a_network_can_be_measured_but_not_refitted(fitted, tmp_path, truth):
    replace(fitted[1], origin={"method": "train"}).save(tmp_path / "predictions.csv")
    review = Review(tmp_path / "predictions.csv")
    answer(review, 6, truth), answer(review, 6, truth)
    assert review.estimated_accuracy.evidence.cause == "measured"
    with pytest.raises(InputError, match="surefoot train"):
        review.refit()
